"""Turns a test preset into flags and variables. The real ctest has checked the files beforehand."""

import json
import os
import platform
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rocmtest.config.limits import read_at_most
from rocmtest.errors import SettingError

Fields = dict[str, Any]
_LARGEST_MIB = 64
#: In these fields, a preset's own values are merged with the inherited ones. In any other field,
#: they replace them.
_MERGED = ("environment", "output", "filter", "include", "exclude", "execution")
_FLAGS = {
    "output.shortProgress": "--progress",
    "output.debug": "--debug",
    "output.outputOnFailure": "--output-on-failure",
    "output.quiet": "-Q",
    "output.outputLogFile": "-O",
    "output.outputJUnitFile": "--output-junit",
    "output.maxPassedTestOutputSize": "--test-output-size-passed",
    "output.maxFailedTestOutputSize": "--test-output-size-failed",
    "output.testOutputTruncation": "--test-output-truncation",
    "output.maxTestNameWidth": "--max-width",
    "filter.include.name": "-R",
    "filter.include.label": "-L",
    "filter.include.useUnion": "-U",
    "filter.exclude.name": "-E",
    "filter.exclude.label": "-LE",
    "filter.exclude.fixtures.any": "-FA",
    "filter.exclude.fixtures.setup": "-FS",
    "filter.exclude.fixtures.cleanup": "-FC",
    "execution.stopOnFailure": "--stop-on-failure",
    "execution.enableFailover": "-F",
    "execution.resourceSpecFile": "--resource-spec-file",
    "execution.testLoad": "--test-load",
    "execution.scheduleRandom": "--schedule-random",
    "execution.timeout": "--timeout",
}


class Preset(NamedTuple):
    given: list[tuple[str, str]]
    for_tests: list[str]
    variables: dict[str, str]
    only_lists_tests: bool


def read_preset(name: str, source: Path, named_file: str) -> Preset:
    usual = [source / "CMakeUserPresets.json", source / "CMakePresets.json"]
    files = [source / named_file] if named_file else list(filter(Path.is_file, usual))
    presets = _presets_in(files, source)
    test = _inheriting(presets, "testPresets", name)
    configure = _inheriting(presets, "configurePresets", test["configurePreset"])
    if test.get("inheritConfigureEnvironment", True):
        test["environment"] = configure.get("environment", {}) | test.get("environment", {})
    macros = _Macros(source, {**test, "generator": configure.get("generator", "")})
    tree = source / _Macros(source, configure).expand(configure.get("binaryDir", ""))
    return Preset(
        [("--test-dir", str(tree)), *_flags_of(test, macros)],
        _at(test, "execution.testPassthroughArguments") or [],
        {key: macros.variable(key) for key, text in macros.environment.items() if text is not None},
        bool(_at(test, "execution.showOnly")),
    )


def _presets_in(files: list[Path], source: Path) -> dict[tuple[str, str], Fields]:
    presets, seen = {}, set()
    for path in files:  # The list grows by the files that these include.
        if path.resolve() in seen:
            continue
        seen.add(path.resolve())
        folder = Path(os.path.abspath(path.parent)).as_posix()
        try:
            document = json.loads(read_at_most(path, _LARGEST_MIB))
            # In any locale, its text must reach ctest and the tests as UTF-8.
            text = os.fsdecode(json.dumps(document, ensure_ascii=False).encode())
        except ValueError as error:
            raise SettingError(f"cannot read {path}: {error}") from error
        # From version 12, ${fileDir} is the folder of the file that contains it, even when
        # inherited.
        if document["version"] >= 12:
            plain = json.dumps(folder.replace("$", "${dollar}"))[1:-1]
            text = text.replace("${fileDir}", plain)
        document = json.loads(text)
        macros = _Macros(source, {"folder": folder})
        files += [path.parent / macros.expand(each) for each in document.get("include", ())]
        for kind in ("configurePresets", "testPresets"):
            for preset in document.get(kind, ()):
                presets[kind, preset["name"]] = {**preset, "folder": folder}
    return presets


def _inheriting(presets: dict[tuple[str, str], Fields], kind: str, name: str) -> Fields:
    preset = presets[kind, name]
    parents = preset.pop("inherits", [])
    for parent in [parents] if isinstance(parents, str) else parents:
        preset = _merged(preset, _inheriting(presets, kind, parent))
    presets[kind, name] = preset
    return preset


def _merged(own: Fields, inherited: Fields, within: str = "") -> Fields:
    merged = dict(own)
    for key, value in inherited.items():
        if within == "environment":
            merged.setdefault(key, value)
        elif key in _MERGED and key in own:
            merged[key] = _merged(own[key], value, key)
        elif key == "jobs":  # An empty value is meaningful here.
            merged.setdefault(key, value)
        # CMake does not inherit that field.
        elif own.get(key, "") in ("", []) and key != "useUnion":
            merged[key] = value
    return merged


class _Macros:
    def __init__(self, source: Path, preset: Fields) -> None:
        self.environment: Mapping[str, str | None] = preset.get("environment", {})
        self._expanded: dict[str, str] = {}
        self._plain = {
            "sourceDir": source.as_posix(),
            "sourceParentDir": source.parent.as_posix(),
            "sourceDirName": source.name,
            "presetName": preset.get("name", ""),
            "generator": preset.get("generator", ""),
            "hostSystemName": platform.system(),
            "fileDir": preset["folder"],
            "dollar": "$",
            "pathListSep": os.pathsep,
        }

    def expand(self, text: str) -> str:
        return re.sub(r"\$(env|penv|)\{([^}]*)\}", self._value, text)

    def variable(self, name: str) -> str:
        if (own := self.environment.get(name)) is None:
            return os.environ.get(name, "")
        if name not in self._expanded:
            self._expanded[name] = self.expand(own)
        return self._expanded[name]

    def _value(self, macro: re.Match[str]) -> str:
        namespace, name = macro.groups()
        if namespace:
            return self.variable(name) if namespace == "env" else os.environ.get(name, "")
        if name not in self._plain:
            raise SettingError(f"the preset uses {macro[0]}, which rocmtest does not know")
        return str(self._plain[name])


def _at(fields: Any, path: str) -> Any:
    for key in path.split("."):
        fields = None if fields is None else fields.get(key)
    return fields


def _flags_of(test: Fields, macros: _Macros) -> Iterator[tuple[str, str]]:
    for path, flag in _FLAGS.items():
        if (value := _at(test, path)) is not None and value is not False and value != "":
            yield flag, "" if value is True else macros.expand(str(value))
    if test.get("configuration"):
        yield "-C", test["configuration"]
    for setting in test.get("overwriteConfigurationFile", ()):
        yield "--overwrite", macros.expand(setting)
    if flag := {"verbose": "-V", "extra": "-VV"}.get(_at(test, "output.verbosity"), ""):
        yield flag, ""
    for summary in ("label", "subproject"):
        if _at(test, f"output.{summary}Summary") is False:
            yield f"--no-{summary}-summary", ""
    if isinstance(index := _at(test, "filter.include.index"), dict):
        span = (index.get(key, "") for key in ("start", "end", "stride"))
        yield "-I", ",".join(map(str, [*span, *(index.get("specificTests") or [""])]))
    elif index:
        yield "-I", macros.expand(index)
    execution = test.get("execution", {})
    if "jobs" in execution:
        yield "-j", str(execution["jobs"])
    if repeat := execution.get("repeat"):
        yield "--repeat", f"{repeat['mode']}:{repeat['count']}"
    if "interactiveDebugging" in execution:
        yield "--interactive-debug-mode", str(execution["interactiveDebugging"])
    if execution.get("noTestsAction", "default") != "default":
        yield "--no-tests", execution["noTestsAction"]
