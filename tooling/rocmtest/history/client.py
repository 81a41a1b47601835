"""The client of the results API. Nothing that it raises or logs holds the key."""

import json
import logging
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import quote, urlencode

import urllib3
from filelock import BaseFileLock, FileLock, Timeout

from rocmtest.config.fields import Field, FieldError
from rocmtest.config.limits import read_json
from rocmtest.errors import RocmtestError
from rocmtest.history.baseline import WINDOW, Baseline
from rocmtest.history.payload import ACCEPT_ROUTE, ROUTE, filled
from rocmtest.history.records import SMALLEST_SCORE, Series
from rocmtest.history.store import open_history
from rocmtest.text import readable

PAGE_SIZE = 600
_MOST_ENTRIES = 200_000
_LARGEST_REPLY = 64 << 20
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)
_GONE = (502, 503, 504)
_BAD_REQUEST = (400, 413, 422)
_log = logging.getLogger("rocmtest.extended")


class ApiError(RocmtestError):
    """No server gave a usable answer."""

    #: The HTTP status of the last reply, if there was one.
    status = 0


class Refused(ApiError):
    """The server works, and objects to this one request."""


class _Retry(urllib3.Retry):
    def get_backoff_time(self) -> float:
        """urllib3 would make the first retry at once, before a server has had time to restart."""
        return super().get_backoff_time() or self.backoff_factor


@dataclass(frozen=True)
class Api:
    #: The primary server, then the fallback.
    urls: tuple[str, ...]
    key: str = field(default="", repr=False)
    timeout: float = 30
    retries: int = 3
    retry_delay: float = 5
    #: A server must answer within this many seconds, including all retries.
    connect_timeout: float = 6

    def answering(self) -> "Api":
        """Drops the URLs before the first that answers. Each would cost minutes of retries."""
        deadline = time.monotonic() + self.connect_timeout
        causes = dict.fromkeys(self.urls, f"no answer in {self.connect_timeout:g} s")
        # Threads try all servers at once, and can be abandoned if looking up a name hangs.
        probes = [Thread(target=self._probe, args=(url, causes), daemon=True) for url in self.urls]
        for probe in probes:
            probe.start()
        for number, probe in enumerate(probes):
            probe.join(max(0, deadline - time.monotonic()))
            if not causes[self.urls[number]]:
                return replace(self, urls=self.urls[number:])
        said = "; ".join(f"{url} cannot be reached: {cause}" for url, cause in causes.items())
        raise ApiError(self._hide_key(said))

    def _probe(self, url: str, causes: dict[str, str]) -> None:
        """Accepts any HTTP status, except one with which a proxy says that the server is down."""
        # Only those retries are made whose pauses end within the time that the servers have.
        waited = (self.retry_delay * (2**count - 1) for count in range(1, self.retries + 1))
        retry = self._retry(sum(seconds < self.connect_timeout for seconds in waited), _GONE)
        timeout = min(self.timeout, self.connect_timeout)
        try:
            with urllib3.PoolManager(retries=retry, timeout=timeout) as pool:
                reply = pool.request("OPTIONS", url + ROUTE, preload_content=False, redirect=False)
            causes[url] = f"it answered {reply.status}" if reply.status in _GONE else ""
        except urllib3.exceptions.HTTPError as error:
            causes[url] = str(getattr(error, "reason", error))

    def _retry(self, times: int, statuses: Collection[int]) -> urllib3.Retry:
        return _Retry(
            total=times,
            allowed_methods=None,  # An upload names its run, so repeating it is harmless.
            status_forcelist=statuses,
            backoff_factor=self.retry_delay,
            respect_retry_after_header=False,  # That header could delay the run for hours.
            raise_on_status=False,
        )

    def baselines(self, test: str, hardware: Sequence[str]) -> dict[Series, Baseline | None]:
        """Returns the server's baselines for a test. A retired baseline is None.

        A server that is not rocmtest's gives only names and scores.
        """
        found: dict[Series, Baseline | None] = {}
        try:
            for entry in self._entries(test, hardware):
                config = entry["test_config"]
                names = (config["test_name"].text(), config["sub_test_name"].text())
                series = Series(*names, config["case"].text(""), config["hardware"].text(""))
                for metric in entry["test_metrics"]:
                    scale = (metric[n].text("") for n in ("unit", "flag") if series.hardware)
                    if (score := metric["lkg_score"].number(0)) >= SMALLEST_SCORE:
                        found[Series(*series[:4], *scale)] = _baseline(score, metric["baseline"])
                    elif metric["retired"].switch(False):
                        found[Series(*series[:4], *scale)] = None
        except FieldError as error:
            raise ApiError(self._hide_key(str(error))) from None
        return found

    def accept(self, patterns: Sequence[str], run: str | None, *, gone: bool = False) -> list[str]:
        """Asks the server to accept scores, and returns a line for each one that it adopted."""
        # An earlier server finds no patterns in a request for --gone, and so refuses it.
        names = {"gone" if gone else "patterns": list(map(readable, patterns))}
        body = json.dumps({**names, "run": run and readable(run)})
        reply = read_json(self._request("POST", ACCEPT_ROUTE, body), "the server's reply")
        return [line.text() for line in reply["accepted"]]

    def send_unsent(self, folder: Path) -> int:
        """Uploads the runs in a history's outbox, and counts them. One that fails stays there."""
        sent, refusal = 0, None
        with FileLock(folder / ".upload.lock"):
            with open_history(folder) as history:
                unsent = history.unsent()
            for run, envelope in unsent:
                if _is_running(folder, run):
                    continue  # A server takes a run only once, so the run must be complete.
                with open_history(folder) as history:
                    payload = filled(envelope, history.find_runs(run)[0])
                try:
                    if payload:
                        self._request("POST", ROUTE, payload, {"Idempotency-Key": run})
                except Refused as error:
                    refusal = Refused(f"run {run}: {error}")  # Later runs are still sent.
                    continue
                with open_history(folder, write=True) as history:
                    history.mark_sent(run)
                _log.info("uploaded run %s", run)
                sent += 1
        if refusal:
            raise refusal
        return sent

    def _entries(self, test: str, hardware: Sequence[str]) -> Iterator[Field]:
        # The ROCm version is left out: the point is to compare with the versions before.
        wanted = urlencode({"lkg_score": "true", "hardware": hardware}, doseq=True)
        skip, previous = 0, None
        while skip < _MOST_ENTRIES:
            query = f"skip={skip}&limit={PAGE_SIZE}&{quote(test, safe='')}&{wanted}"
            reply = read_json(self._request("GET", f"{ROUTE}?{query}"), "the server's reply")
            if not reply["results"]:
                reply["results"].refuse("is missing")
            page = list(reply["results"])
            # A short page may be the server's own limit. The same page again means it has no more.
            if not page or reply["results"].value == previous:
                return
            yield from page
            skip, previous = skip + len(page), reply["results"].value
            if skip >= reply["total"].whole(_MOST_ENTRIES + 1):
                return
        raise ApiError(f"the server lists over {_MOST_ENTRIES:,} baselines for {test}")

    def exchange(self, route: str, body: bytes | None = None) -> Field:
        """Gets a route, or posts compressed JSON to it."""
        encoding = {"Content-Encoding": "deflate"} if body else {}
        reply = self._request("POST" if body else "GET", route, body, encoding)
        return read_json(reply, "the server's reply")

    def _request(
        self, method: str, route: str, body: str | bytes | None = None, more: Mapping[str, str] = {}
    ) -> bytes:
        headers = {"Accept": "application/json", **more}
        headers |= {"Content-Type": "application/json"} if body else {}
        headers |= {"Authorization": f"Bearer {self.key}"} if self.key else {}
        retry = self._retry(self.retries, _WORTH_RETRYING)
        causes, refused, status = [], False, 0
        for url in self.urls:
            _log.debug("%s %s%s", method, url, route)
            options: dict[str, Any] = {"body": body, "headers": headers, "redirect": False}
            try:
                with urllib3.PoolManager(retries=retry, timeout=self.timeout) as pool:
                    reply = pool.request(method, url + route, preload_content=False, **options)
                    data = reply.read(_LARGEST_REPLY)
            except urllib3.exceptions.HTTPError as error:
                cause = f"{url} cannot be reached: {getattr(error, 'reason', error)}"
            else:
                if 200 <= reply.status < 300:
                    return data
                said = " ".join(self._hide_key(_complaint(data)).split())[:300]
                cause = f"{url} answered {reply.status} {said}"
                refused, status = refused or reply.status in _BAD_REQUEST, reply.status
            causes.append(self._hide_key(cause))
            _log.warning("%s", causes[-1])
        failure = (Refused if refused else ApiError)("; ".join(causes))
        failure.status = status
        raise failure

    def _hide_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text


def _complaint(reply: bytes) -> str:
    try:
        return read_json(reply, "the server's reply")["error"].text()
    except RocmtestError:
        return reply.decode(errors="replace")


def run_lock(folder: Path, run: str) -> BaseFileLock:
    """A run holds this lock while it may still add results, so that it is not uploaded early."""
    return FileLock(folder / f".{run}.lock")


def _is_running(folder: Path, run: str) -> bool:
    try:
        with run_lock(folder, run).acquire(timeout=0) as lock:
            ended = Path(lock.lock_file)
    except Timeout:
        return True
    ended.unlink(missing_ok=True)  # Windows cannot remove the file while it is open.
    return False


def _baseline(score: float, details: Field) -> Baseline:
    software = details["software"]
    return Baseline(
        score,
        weight=details["weight"].whole(1, low=1),
        noise=details["noise"].number(low=0) if details["noise"] else None,
        software={name: software[name].text() for name in software.names()} if software else None,
        runs=details["runs"].whole(WINDOW, low=1),
        trend=[each.number() for each in details["trend"]],
    )
