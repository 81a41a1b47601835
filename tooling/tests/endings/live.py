"""A run that goes on while a test signals it, and what it leaves."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

from support import REPOSITORY, is_running, wait_until

RUN = (sys.executable, "-m", "rocmtest", "run")
PLAIN_PYTEST = (sys.executable, "-m", "pytest", "-p", "rocmtest.plugin")
INVOKE = ("invoke", f"--search-root={REPOSITORY}", "test", "--jobs=0", "--")


class LiveRun:
    """Its tests add the ids of their processes to the file `pids`."""

    def __init__(self, folder, *arguments, launcher=RUN):
        self.folder = folder
        with (folder / "shown").open("wb") as shown:
            self.process = subprocess.Popen(
                [*launcher, "--output-dir=out", *map(str, arguments)],
                cwd=folder,
                env={**os.environ, "PIDS": str(folder / "pids")},
                stdout=shown,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def pids(self):
        path = self.folder / "pids"
        return list(map(int, path.read_text().split())) if path.exists() else []

    @property
    def shown(self):
        return (self.folder / "shown").read_text()

    @property
    def three(self):
        """The front, the warden and the run itself."""
        warden = children_of(self.process.pid)[0]
        return self.process.pid, warden, min(children_of(warden), key=started_at)

    def wait_for_pids(self, count):
        wait_until(lambda: len(self.pids) >= count or self.process.poll() is not None)
        assert len(self.pids) >= count, self.shown

    def wait(self):
        return self.process.wait(120)

    @property
    def survivors(self):
        return list(filter(is_running, self.pids))


def children_of(parent):
    return [pid for pid, fields in _statuses() if int(fields[1]) == parent]


def started_at(pid):
    return next(int(fields[19]) for each, fields in _statuses() if each == pid), pid


def _statuses():
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                yield int(name), file.read().rpartition(b")")[2].split()
        except OSError:
            continue


def stored(folder):
    """results.json, with `outcomes` by each test's last name. The other reports must agree."""
    run = json.loads((folder / "results.json").read_text())
    run["outcomes"] = {r["id"].rpartition("::")[2]: r["outcome"] for r in run["results"]}
    suite = ElementTree.parse(folder / "junit.xml").find("testsuite")
    is_red = suite.get("failures") != "0" or suite.get("errors") != "0"
    assert is_red == (run["exit_status"] not in (0, 5))
    assert ("Did not pass" in (folder / "report.html").read_text()) == (run["exit_status"] != 0)
    return run
