"""Finds, expands and validates config.yml, and finds the tools' JSON files."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rocmtest.config.fields import Field
from rocmtest.config.limits import read_at_most, read_json
from rocmtest.config.settings import Settings
from rocmtest.config.yaml_file import LARGEST_MIB, read_yaml
from rocmtest.history.verdict import CONFIRMATIONS, Rule
from rocmtest.workspace.project import Project
from rocmtest.workspace.stage import CONFIG_PLACES, config_in
from rocmtest.workspace.tree import Tree

if TYPE_CHECKING:
    from rocmtest.history.client import Api

VARIABLE = "ROCMTEST_EXTENDED_CONFIG"
URL_FORM = "must look like http://host:port, without a user, a password or a query"
_OURS = re.compile(rb"""(?:^|[\r\n])[^\w\r\n]*Config["']?\s*:""")
_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
_SECTIONS = ("Core", "Results", "Verdict", "Benchmarks", "Functional", "Runners")
_LOG_KEYS = ("LogLevel", "LogToFile", "LogDirectory", "LogMaxSizeMB", "LogBackupCount")
_PATIENCE_KEYS = ("ConnectTimeout", "Timeout", "MaxRetries", "RetryDelay")
_API_KEYS = ("URL", "FallbackURL", "APIKey", *_PATIENCE_KEYS)
_VERDICT_KEYS = ("ThresholdPercent", "MaxMeasurements", "MaxWatchSeconds", "MaxNormError")
_LABELS = {
    "DeployedUser": ("test_deployed_by", "${DEPLOYED_USER:-therockbot}"),
    "ExecutionLabel": ("execution_label", "${EXECUTION_LABEL:-therock_nightly}"),
    "CIGroup": ("ci_group", "${CI_GROUP:-therock_nightly}"),
}


@dataclass(frozen=True)
class Logging:
    level: str
    #: This is None if no log file is wanted.
    folder: Path | None
    largest: int
    backups: int


@dataclass(frozen=True)
class Config:
    #: The file that was read, or the folder that was named; None if there is neither.
    path: Path | None
    #: Where the tools' JSON files are looked for, and the user's commands run.
    folder: Path
    logging: Logging
    #: These go into an upload's `deployment_info`.
    labels: Mapping[str, str]
    api: "Api | None"
    api_key: str = field(repr=False)
    upload: bool
    results_dir: Path
    save_json: bool
    #: Globs of the branches whose runs make the baseline. If empty, the default branch does.
    baseline_branches: tuple[str, ...]
    rule: Rule
    max_norm_error: float
    #: The rest of `Config`, which is read by the code that it is for.
    sections: Field
    #: Warnings for the user, such as that a config.yml is not used.
    remarks: tuple[str, ...] = ()
    project: Project | None = None

    def own_tool_file(self, name: str) -> Path | None:
        """Finds the user's file for a tool, beside config.yml or where TheRock keeps it."""
        theirs = (self.folder.parent / kind / "configs" for kind in ("benchmark", "functional"))
        folders = [self.folder, *theirs] if self.path else []
        return next((f / name for f in folders if (f / name).is_file()), None)

    def tool_file(self, name: str, bundled: Path) -> Field:
        path = self.own_tool_file(name) or bundled / name
        return read_json(read_at_most(path, LARGEST_MIB), str(path))


def load_config(
    settings: Settings,
    named: Path | None = None,
    project: Project | None = None,
    earlier_copy: Path | None = None,
) -> Config:
    """`named` is a file or a folder. With no config.yml at all, every key has its default.

    An `earlier_copy` is read as if it were in that file's place.
    """
    if not named and settings.environ.get(VARIABLE):
        named = Path(settings.environ[VARIABLE])
    found, remarks = (named, ()) if named else _find_in(project) if project else _find()
    path, folder = _locate(found) if found else (None, Path.cwd())
    file = earlier_copy or path
    data = read_at_most(file, LARGEST_MIB) if file and not file.is_dir() else b""
    source = str(file or "the default configuration")
    document = Field(read_yaml(data, source), source)
    expand = partial(_expand, settings.environ)
    sections = replace(document.only(["Config"])["Config"], expand=expand).only(_SECTIONS)
    core = sections["Core"].only([*_LOG_KEYS, *_LABELS, "UploadTestResultsToAPI", "ResultsAPI"])
    results = sections["Results"].only(["OutputDirectory", "SaveJSON", "BaselineBranches"])
    verdict = sections["Verdict"].only(_VERDICT_KEYS)
    api = core["ResultsAPI"].only(_API_KEYS)
    key = api["APIKey"].text("${API_KEY:-}").strip()
    if not (key.isascii() and key.isprintable()):
        api["APIKey"].refuse("has a character that an HTTP header cannot carry")
    logs = _output_folder(core["LogDirectory"].for_the_system().text("logs"), settings, project)
    results_dir = results["OutputDirectory"].for_the_system().text("results")
    named_results = settings.environ.get("ROCMTEST_RESULTS_DIR")
    return Config(
        path=path,
        folder=folder,
        logging=Logging(
            level=core["LogLevel"].choice(_LEVELS, "INFO"),
            folder=logs if core["LogToFile"].switch(True) else None,
            largest=int(core["LogMaxSizeMB"].number(10, 1, 1e6) * 2**20),
            backups=core["LogBackupCount"].whole(5, 0, 1000),
        ),
        labels={name: core[key].text(default) for key, (name, default) in _LABELS.items()},
        api=_api(api, key, settings.environ),
        api_key=key,
        upload=core["UploadTestResultsToAPI"].switch(True),
        results_dir=_output_folder(named_results, settings, None)
        if named_results
        else _output_folder(results_dir, settings, project),
        save_json=results["SaveJSON"].switch(True),
        baseline_branches=tuple(filter(None, (b.text("") for b in results["BaselineBranches"]))),
        rule=Rule(
            verdict["ThresholdPercent"].number(Rule.threshold, 0.01, 1000),
            verdict["MaxMeasurements"].whole(Rule.most_samples, CONFIRMATIONS, 99),
            verdict["MaxWatchSeconds"].number(Rule.longest_watch, 0, 1e6),
        ),
        max_norm_error=verdict["MaxNormError"].number(0.01, low=0),
        sections=sections,
        remarks=remarks,
        project=project,
    )


def _find() -> tuple[Path | None, tuple[str, ...]]:
    """Finds config.yml in the current folder, with a remark on each file that is passed over."""
    remarks: tuple[str, ...] = ()
    for path in (Path(place).absolute() for place in CONFIG_PLACES if os.path.lexists(place)):
        # A file of so common a name may be another program's. Zeros are padding in UTF-16.
        if _OURS.search(read_at_most(path, LARGEST_MIB).replace(b"\0", b"")):
            return path, remarks
        remarks += (f"{path} is not used, because no line of it starts with `Config:`",)
    return None, remarks


def _find_in(project: Project) -> tuple[Path, tuple[str, ...]]:
    """Only a config.yml in the project's tests folder counts, since only that one is shipped."""
    other = _find()[0]
    unused = other and other.resolve() != _locate(project.tests)[0].resolve()
    remark = f"{other} is not used, because a project reads tests/{CONFIG_PLACES[0]}"
    return project.tests, (remark,) if unused else ()


def _locate(named: Path) -> tuple[Path, Path]:
    named = Path(os.path.abspath(os.path.expanduser(named)))
    if not named.is_dir():
        return named, named.parent
    path = config_in(named)
    return path or named, path.parent if path else named


def _expand(environ: Mapping[str, str], text: str, unset: str | None = None) -> str:
    def value_of(reference: re.Match[str]) -> str:
        escaped, name, default = reference.groups()
        if escaped:
            return reference[0][1:]
        value = environ.get(name, unset if default is None else default)
        if value is None:
            raise ValueError(f"{name} is not set; set it, or write ${{{name}:-default}}")
        return value

    return _REFERENCE.sub(value_of, text)


def server_url(text: str) -> str | None:
    """Returns the URL without its route, or None if it does not match URL_FORM."""
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s@?#]*)?", text):
        return None
    return re.sub(r"(/api/v1(/[\w-]+)?)?/*$", "", text, count=1)


def _api(api: Field, key: str, environ: Mapping[str, str]) -> "Api | None":
    urls = []
    for name, variable in [("URL", "DB_URL"), ("FallbackURL", "DB_FALLBACK_URL")]:
        # An unset variable here means that there is no server, not that the file is wrong.
        setting = replace(api[name], expand=partial(_expand, environ, unset=""))
        if url := setting.text(f"${{BENCHMARK_{variable}}}").strip():
            urls.append(server_url(url) or setting.refuse(f"(BENCHMARK_{variable}) {URL_FORM}"))
    timeout, retries = api["Timeout"].number(30, 1, 300), api["MaxRetries"].whole(3, 0, 10)
    delay = api["RetryDelay"].number(5, 0, 60)
    to_connect = api["ConnectTimeout"].number(6, 0.1, 3600)
    if not urls:
        return None
    from rocmtest.history.client import Api  # This loads urllib3, which is slow.

    return Api(tuple(dict.fromkeys(urls)), key, timeout, retries, delay, to_connect)


def _output_folder(name: str, settings: Settings, project: Project | None) -> Path:
    """Resolves a folder for results or logs, which must never lie inside a prefix."""
    path, here = Path(os.path.expanduser(name)), Path.cwd()
    if project and project != Project.shipped():
        here = project.root
    elif any(tree and tree.installed for tree in map(Tree.at, (here, *here.parents))):
        data = settings.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        here = Path(data, "rocmtest", project.name if project else "")
    return Path(os.path.abspath(here / path))
