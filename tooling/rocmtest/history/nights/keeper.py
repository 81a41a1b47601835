"""Gives a client access to the history of tests in its results folder and on its server."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlencode

from rocmtest.errors import RocmtestError
from rocmtest.history.branches import why_aside
from rocmtest.history.nights import wire
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.night import Night, Place
from rocmtest.history.nights.pasts import pasts
from rocmtest.history.nights.questions import Answer, Scope, ask
from rocmtest.history.nights.store import FILE_NAME, open_store
from rocmtest.model import Origin
from rocmtest.workspace.origin import first_known, named_by_user, named_in_ci

if TYPE_CHECKING:
    from rocmtest.history.client import Api

#: This variable overrides the architecture, for example to give a sanitizer build its own history.
ARCH_VARIABLE = "ROCMTEST_HISTORY_ARCH"


class _Config(Protocol):
    """The part of config.yml that is needed here. A higher layer reads that file."""

    @property
    def results_dir(self) -> Path: ...
    @property
    def api(self) -> "Api | None": ...
    @property
    def upload(self) -> bool: ...
    @property
    def baseline_branches(self) -> Sequence[str]: ...


def is_without_tests(error: Exception) -> bool:
    """Whether the error means that the server has no history of tests, as in older releases."""
    return getattr(error, "status", 0) in (404, 405)


@dataclass
class Keeper:
    folder: Path
    api: "Api | None"
    uploads: bool
    #: Globs of the branches whose runs count.
    branches: Sequence[str]
    environ: Mapping[str, str]

    @classmethod
    def of(cls, config: _Config, environ: Mapping[str, str]) -> "Keeper":
        return cls(config.results_dir, config.api, config.upload, config.baseline_branches, environ)

    @property
    def has_file(self) -> bool:
        return (self.folder / FILE_NAME).exists()

    def why_aside(self, origin: Origin) -> str:
        """Says why a run does not count. A CI job's variables apply only to that job's own runs."""
        job = first_known(named_by_user(self.environ), named_in_ci(self.environ))
        if origin.ci_run in ("", job.ci_run):
            return why_aside(origin.branch or job.branch, self.branches, self.environ)
        defaults = {k: v for k, v in self.environ.items() if k.endswith("_DEFAULT_BRANCH")}
        return why_aside(origin.branch, self.branches, defaults)

    def add(self, nights: Sequence[Night]) -> int:
        """Stores the parts of one run together, and returns how many of its results were new."""
        added = 0
        with open_store(self.folder, write=True) as store:
            for night in nights:
                night = replace(night, aside=bool(self.why_aside(night.origin)))
                added += night.size if add(store, night) else 0
                # The server may be newer than this copy, so it is offered even a known run.
                if self.api and self.uploads and not night.aside:
                    store.queue(night.key, wire.packed_night(night))
        return added

    def remove(self, run: str) -> list[str]:
        """Removes the run that has this id, and returns the address or folder of each copy.

        The server comes first, so that nothing has changed if it refuses.
        """
        if self.api and not self.uploads:
            raise RocmtestError(
                "uploads are turned off, so the server would keep the run; "
                "turn them on, or pass --local"
            )
        ids, copies = [run], []
        if self.api:
            reply = self.server.exchange(wire.REMOVAL, wire.pack(ids=ids))
            if removed := wire.texts_in(reply["removed"]):
                # The folder may have only some of the run's shards, and so know it by another id.
                ids, copies = removed, [self.server.urls[0]]
        if self.has_file:
            with open_store(self.folder, write=True) as store:
                copies += [str(self.folder)] if store.remove(ids) else []
        return copies

    def upload(self) -> int:
        """Uploads the queued runs and counts them. A run that the server refuses stays queued."""
        with open_store(self.folder) as store:
            keys = store.unsent() if self.api and self.uploads else []
        if not keys:
            return 0
        from rocmtest.history.client import Refused

        refusal = None
        for key in keys:
            with open_store(self.folder) as store:
                payload = store.payload(key)
            try:
                if payload:
                    self.server.exchange(wire.RUNS, payload)
            except Refused as error:
                refusal = error  # It must not hold up later runs.
                continue
            with open_store(self.folder, write=True) as store:
                store.mark_sent(key)
        if refusal:
            raise refusal
        return len(keys)

    @property
    def server(self) -> "Api":
        """Returns the server. It is tried only once, since that takes seconds if it is down."""
        if isinstance(self._reached, Exception):
            raise self._reached
        return self._reached

    @cached_property
    def _reached(self) -> "Api | Exception":
        from rocmtest.history.client import ApiError

        assert self.api
        try:
            return self.api.answering()
        except ApiError as error:
            return error

    def ask_here(self, question: str, scope: Scope) -> Answer:
        with open_store(self.folder) as store:
            return ask(store, question, scope)

    def ask_server(self, question: str, scope: Scope) -> Answer:
        query = urlencode(asdict(scope), errors="replace")
        reply = self.server.exchange(f"{wire.ROUTE}/{question}?{query}")
        return dict(reply.typed(dict, described="a mapping").required().value)

    def pasts_here(self, place: Place, branch: str, failures: Mapping[str, str]) -> dict[str, str]:
        with open_store(self.folder) as store:
            return pasts(store, place, branch, failures)

    def pasts_on_server(self, place: Place, failures: Mapping[str, str]) -> dict[str, str]:
        body = wire.pack(**place._asdict(), failures=failures)
        return wire.mapping_in(self.server.exchange(wire.PASTS, body)["pasts"])
