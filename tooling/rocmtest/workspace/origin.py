"""Identifies a run's commit, CI run and build. Shards must agree on them."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rocmtest import process
from rocmtest.model import Origin

#: These are the variables of GitHub Actions, GitLab, Buildkite, Azure Pipelines and Jenkins.
_IN_CI = {
    "commit": "GITHUB_SHA CI_COMMIT_SHA BUILDKITE_COMMIT BUILD_SOURCEVERSION GIT_COMMIT",
    "branch": "GITHUB_HEAD_REF GITHUB_REF_NAME CI_COMMIT_REF_NAME BUILDKITE_BRANCH "
    "BUILD_SOURCEBRANCHNAME BRANCH_NAME GIT_BRANCH",
    "ci_run": "GITHUB_RUN_ID CI_PIPELINE_ID BUILDKITE_BUILD_ID BUILD_BUILDID BUILD_TAG",
}
_OURS = {
    "commit": "ROCMTEST_COMMIT",
    "branch": "ROCMTEST_BRANCH",
    "ci_run": "ROCMTEST_CI_RUN",
    "build": "ROCMTEST_BUILD_ID",
}
_GIT_SECONDS = 30.0


def named_in_ci(environ: Mapping[str, str]) -> Origin:
    return _read(_IN_CI, environ)


def named_by_user(environ: Mapping[str, str]) -> Origin:
    return _read(_OURS, environ)


def checked_out(folders: Iterable[Path], environ: Mapping[str, str]) -> Origin:
    """Returns the commit and branch of the first of these folders that git knows."""
    for folder in folders:
        if any((each / ".git").exists() for each in (folder, *folder.parents)):
            said = ask_git(folder, ["rev-parse", "HEAD", "--abbrev-ref", "HEAD"], environ)
            if found := re.search(r"(?m)^([0-9a-f]{40,})\n(.+)\n\Z", said):
                return Origin(found[1], "" if found[2] == "HEAD" else found[2])
    return Origin()


def ask_git(folder: Path | str, words: list[str], environ: Mapping[str, str] = os.environ) -> str:
    """Returns git's output, or an empty string if git fails or is not installed."""
    # In a container the checkout is often another user's. Our commands run nothing from it.
    command = ["git", "-c", "safe.directory=*", *words]
    with contextlib.suppress(process.CannotStart, OSError):
        ended, said = process.capture(command, timeout=_GIT_SECONDS, cwd=folder, env=environ)
        return said if ended.ok else ""
    return ""


def origin_of_sources(folder: Path, environ: Mapping[str, str]) -> Origin:
    return first_known(named_by_user(environ), checked_out([folder], environ), named_in_ci(environ))


def first_known(*origins: Origin) -> Origin:
    columns = zip(*(vars(origin).values() for origin in origins), strict=True)
    return Origin(*(next(filter(None, values), "") for values in columns))


def _read(variables: Mapping[str, str], environ: Mapping[str, str]) -> Origin:
    found = {field: map(environ.get, names.split()) for field, names in variables.items()}
    return Origin(**{field: next(filter(None, each), "").strip() for field, each in found.items()})
