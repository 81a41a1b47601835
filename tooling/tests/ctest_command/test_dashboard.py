"""-T Test, and what the real ctest makes of its Test.xml."""

import base64
import hashlib
import http.server
import io
import tarfile
import threading
from xml.etree import ElementTree

import pytest

from ctest.trees import tree_of
from ctest_command.both import noting, ours, theirs
from support import write_files

TAGS = """echo '<CTestMeasurement type="numeric/double" name="GB/s">7.5</CTestMeasurement>'
echo '<CTestLabel>late</CTestLabel>'; echo '<CTestDetails>All fine</CTestDetails>'; echo 'a < b'"""


@pytest.fixture
def cdash():
    """A server of our own on loopback, which answers as CDash does."""
    received = []

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append(body)
            digest = hashlib.md5(body).hexdigest()
            answer = f"<cdash><status>OK</status><md5>{digest}</md5></cdash>".encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}/submit.php?project=p", received
        server.shutdown()


@pytest.fixture
def tree(tmp_path, cdash, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings = f"""
        SourceDirectory: {tmp_path}
        BuildDirectory: {tmp_path}
        Site: lab
        BuildName: gcc/12: debug
        LabelsForSubprojects: blas
        SubmitURL: {cdash[0]}
    """
    write_files(tmp_path, {"DartConfiguration.tcl": settings, "sub/core.txt": "registers"})
    core = tmp_path / "sub/core.txt"
    tree_of(tmp_path / "sub", noting("fails", "exit 3", ATTACHED_FILES_ON_FAIL=core))
    return tree_of(
        tmp_path,
        noting("measures", TAGS, LABELS="blas", MEASUREMENT="k=v"),
        noting("knows", '[ -n "$DASHBOARD_TEST_FROM_CTEST" ]'),
        noting("skips", "exit 77", SKIP_RETURN_CODE=77),
        noting("off", DISABLED="ON"),
        'subdirs("sub")',
    )


def facts(document):
    site = ElementTree.fromstring(document)
    found = [[site.get(key) for key in ("BuildName", "BuildStamp", "Name", "Generator")]]
    found += [
        [each.text for each in site.findall(path)] for path in ("Subproject/*", "*/TestList/*")
    ]
    for test in site.findall("Testing/Test"):
        values = {
            each.get("name"): each.findtext("Value") for each in test.iter("NamedMeasurement")
        }
        found += [test.get("Status"), *map(test.findtext, ("Name", "Path", "FullName"))]
        found += [[each.text for each in test.iter("Label")]]
        found += map(values.get, ("Completion Status", "Processors"))
        if test.get("Status") != "notrun":
            found += map(values.get, ("Exit Code", "Exit Value", "GB/s", "k"))
        if test.get("Status") == "passed":
            found.append(test.findtext("Results/Measurement/Value"))
        if packed := values.get("Attached File"):
            with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as archive:
                found.append(archive.extractfile("core.txt").read())
    return found


@pytest.mark.measured
def test_the_real_ctest_submits_our_test_xml(tree, cdash):
    words = ("-T", "Test", "--no-compress-output", "--group", "GPUs", "-DCTEST_SITE=rack 2")
    real = theirs(tree, *words, expect=8)
    (path,) = tree.glob("Testing/*/Test.xml")
    expected = facts(path.read_bytes())
    path.unlink()
    seen = ours(tree, *words, expect=8)
    assert (seen.starts, seen.lines) == (real.starts, real.lines)
    theirs(tree, "-T", "Submit", expect=0)
    assert facts(cdash[1][0]) == expected and b"registers" in expected
    assert ours(tree, "--rerun-failed").starts == ["fails"]


def test_the_other_steps_are_the_real_ctests(tree, cdash):
    words = ("-T", "Submit", "-D", "ExperimentalTest", "-T", "start", "-R", "knows")
    seen = ours(tree, *words, "--strict-ctest", expect=0)
    assert seen.lines[0][1] == "knows" and len(seen.lines) == 1
    assert b"<Name>knows</Name>" in cdash[1][0]
