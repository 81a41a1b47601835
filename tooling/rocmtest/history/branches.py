"""Decides which runs count for a baseline. Pull requests and other branches do not."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

_USUAL = ("main", "master")
_DEFAULT_BRANCH = ("CI_DEFAULT_BRANCH", "BUILDKITE_PIPELINE_DEFAULT_BRANCH")
#: GitHub Actions, GitLab, Buildkite, Azure Pipelines and Jenkins set these for a pull request.
_PULL_REQUEST = (
    *("GITHUB_HEAD_REF", "CI_MERGE_REQUEST_IID", "BUILDKITE_PULL_REQUEST"),
    *("SYSTEM_PULLREQUEST_PULLREQUESTID", "CHANGE_ID"),
)


def why_aside(branch: str, wanted: Sequence[str], environ: Mapping[str, str]) -> str:
    """Says why a run does not count, if so. An unknown branch counts. `wanted` are globs."""
    # The branch is not enough, since a pull request from a fork often has the branch `main` too.
    if any(environ.get(name, "") not in ("", "false") for name in _PULL_REQUEST):
        return "it tests a pull request"
    if not wanted:
        if environ.get("GITHUB_EVENT_NAME") == "schedule":
            return ""  # GitHub starts scheduled runs only on the default branch.
        wanted = list(filter(None, map(environ.get, _DEFAULT_BRANCH))) or _USUAL
    bare = re.sub(r"^(refs/heads/|origin/)", "", branch)
    if not branch or any(fnmatchcase(bare, each) for each in wanted):
        return ""
    return f"its branch is {branch}, not {' or '.join(wanted)} (Results.BaselineBranches)"
