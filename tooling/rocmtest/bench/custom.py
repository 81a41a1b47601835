"""The user's own benchmarks and functional tests, from entries in config.yml."""

import json
import re
import runpy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from rocmtest.bench.adapters import google_benchmark
from rocmtest.bench.adapters.parsers import parsers
from rocmtest.bench.case import AdapterInputs, Case, Parser, prefixed, split
from rocmtest.bench.output import (
    ExecutionError,
    Measurement,
    ResultError,
    finite,
    no_result,
)
from rocmtest.config.fields import Field
from rocmtest.config.rules import bounds_in
from rocmtest.errors import RocmtestError
from rocmtest.process.conventions import is_path
from rocmtest.workspace.outdated import why_unusable

_COMMON_KEYS = ("name", "command", "env", "timeout", "gpus", "gpu_overrides")
_BENCHMARK_KEYS = (
    *_COMMON_KEYS,
    "pattern",
    "unit",
    "direction",
    "parser",
    "threshold",
    "minimum",
    "maximum",
)
_FUNCTIONAL_KEYS = (*_COMMON_KEYS, "expect", "reject", "exit_code")


def benchmarks(inputs: AdapterInputs, entries: Field) -> Iterator[Case]:
    for entry, case in _commands(inputs, entries, _BENCHMARK_KEYS):
        case = replace(case, bounds=bounds_in(entry))
        if entry["threshold"]:
            own = entry["threshold"].number(None, 0.01, 1000)
            case = replace(case, threshold=own, extras={**case.extras, "threshold": own})
        if bool(entry["pattern"]) == bool(entry["parser"]):
            entry.refuse("needs either a pattern, with its unit and direction, or a parser")
        if entry["pattern"]:
            yield replace(case, parse=_pattern_parser(entry, case.name))
            continue
        case = replace(case, parse=prefixed(_named_parser(entry["parser"], inputs), case.name))
        if entry["parser"].text() == "google-benchmark":
            command = (*case.command, *google_benchmark.ARGUMENTS)
            case = replace(case, command=command, filter_flag=google_benchmark.FILTER)
        yield case


def functional_tests(inputs: AdapterInputs, entries: Field) -> Iterator[Case]:
    for entry, case in _commands(inputs, entries, _FUNCTIONAL_KEYS):
        expected = [_expression(each) for each in entry["expect"].required()]
        yield replace(
            case,
            check=partial(_check, expected, [_expression(each) for each in entry["reject"]]),
            exit_code=entry["exit_code"].whole(0, 0, 255),
            extras={"suite": "custom", "command": case.arguments, "command_index": 1},
        )


def _commands(
    inputs: AdapterInputs, entries: Field, keys: Sequence[str]
) -> Iterator[tuple[Field, Case]]:
    names = set()
    for plain in entries:
        for family in plain.only(keys)["gpu_overrides"].names():
            plain["gpu_overrides"][family].only(keys[1:])
        entry = inputs.with_overrides(plain)
        name, (program, *arguments) = entry["name"].text(), split(entry["command"].for_the_system())
        if name in names or not re.fullmatch(r"[\w.+=-]+", name):
            entry["name"].refuse(
                f"is {name!r}; it must be unique and consist of letters, digits and _.+=-"
            )
        names.add(name)
        if built := inputs.tree.program(program):
            program = str(built)
        elif not is_path(program):
            program = inputs.any_program(program) or program
        # Variables stay unexpanded here, since they may name another folder on each machine.
        written = [entry["command"].value, entry["env"].value]
        identity = " ".join(
            w if isinstance(w, str) else json.dumps(w, default=str) for w in written if w
        )
        env = entry["env"].for_the_system()
        case = Case(
            name,
            (program, *arguments),
            identity=identity,
            env={variable: env[variable].text("") for variable in env.names()},
            cwd=inputs.config.folder,
            timeout=entry["timeout"].number(Case.timeout, 0.1, 1e6),
            gpus=(gpus := entry["gpus"].whole(1, 1, 1024)),
            platform=inputs.tree.platform if built else None,
            fault=why_unusable(inputs.tree.root, built) if built else "",
            extras={"ngpu": gpus},
        )
        yield entry, case


def _expression(pattern: Field) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern.text(), re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        pattern.refuse(f"is not a regular expression: {error}")
    return compiled if compiled.pattern else pattern.refuse("is empty, so it matches anything")


def _pattern_parser(entry: Field, name: str) -> Parser:
    pattern, unit = _expression(entry["pattern"]), entry["unit"].text()
    flag = entry["direction"].choice(["higher", "lower", "H", "L"])[0].upper()
    groups = set(range(1, pattern.groups + 1)) - {pattern.groupindex.get("name")}
    if "score" not in pattern.groupindex and len(groups) != 1:
        entry["pattern"].refuse(r"needs one group around the score, as in 'time: (\S+) ms'")
    group = pattern.groupindex.get("score") or groups.pop()

    def parse(text: str) -> list[Measurement]:
        matches = list(pattern.finditer(text))
        if not matches:
            raise no_result(f"match for '{pattern.pattern}'", text)
        names = ("/".join(filter(None, [name, m.groupdict().get("name")])) for m in matches)
        scores = (finite(match[group], "the score") for match in matches)
        return [Measurement(*pair, unit, flag) for pair in zip(names, scores, strict=True)]

    return parse


def _named_parser(named: Field, inputs: AdapterInputs) -> Parser:
    known = parsers(inputs.config.max_norm_error)
    file, _, function = named.for_the_system().text().rpartition(":")
    if not file:
        return known.get(function) or named.refuse(
            f"is {function!r}; choose from {', '.join(known)}, or give FILE.py:FUNCTION"
        )
    try:
        adapter = runpy.run_path(str(inputs.config.folder / file))[function]
    except Exception as error:
        named.refuse(f"cannot be loaded: {error!r}")

    def parse(text: str) -> list[Measurement]:
        try:
            return [
                Measurement(str(m.name), finite(m.score, m.name), str(m.unit), m.flag)
                for m in adapter(text)
            ]
        except RocmtestError:
            raise
        except Exception as error:
            raise ExecutionError(f"the adapter {named.text()} failed: {error!r}") from error

    return parse


def _check(
    expected: Sequence[re.Pattern[str]], rejected: Sequence[re.Pattern[str]], text: str
) -> str:
    for pattern in rejected:
        if match := pattern.search(text):
            raise ResultError(f"the output has {match[0][:200]!r}, which is rejected")
    for pattern in expected:
        if not pattern.search(text):
            raise ResultError(f"the output has no match for '{pattern.pattern}'")
    return ""
