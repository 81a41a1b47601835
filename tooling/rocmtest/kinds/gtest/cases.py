"""Asks a GoogleTest program for its cases, and runs some of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.gtest.filters import Names, is_long, is_plain
from rocmtest.kinds.gtest.report import Report, judge, read_report
from rocmtest.kinds.programs import Program
from rocmtest.model import Verdict
from rocmtest.process import Finished
from rocmtest.process.conventions import as_argument, path_argument

#: Sharding has no flag, and would leave a case to a shard that nobody runs.
_ONE_SHARD = {"GTEST_TOTAL_SHARDS": "1", "GTEST_SHARD_INDEX": "0"}
#: A longer filter goes into a file.
_LONGEST_FILTER = 2000


class Case(NamedTuple):
    #: As GoogleTest has it: `Suite.Name`, `Typed/0.Name` or `Prefix/Suite.Name/3`.
    name: str
    among: Names
    #: Its type and value, if it has them.
    parameters: str = ""

    @property
    def disabled(self) -> bool:
        name = self.name
        return "DISABLED_" in name and any("/DISABLED_" in f"/{p}" for p in name.split(".", 1))


def run_case(program: Program, case: Case, sandbox: Sandbox) -> Verdict:
    return judge(case.name, *run_cases(program, [case], sandbox))


def run_cases(
    program: Program,
    cases: Sequence[Case],
    sandbox: Sandbox,
    flags: Sequence[str] = (),
    last_progress: Callable[[], float] | None = None,
) -> tuple[Report | None, Finished]:
    """In one process, once each, and in the program's own order."""
    flag = filter_flag(cases[0].among.filter_for([case.name for case in cases]), sandbox)
    enable = ["--gtest_also_run_disabled_tests"] if any(case.disabled for case in cases) else []
    in_order = ["--gtest_shuffle=0"] if len(cases) > 1 else []
    flags = [flag, *enable, "--gtest_repeat=1", *in_order, *flags]
    return _run(program, sandbox, "gtest-report.xml", flags, last_progress)


def filter_flag(text: str, sandbox: Sandbox) -> str:
    if len(flag := f"--gtest_filter={text}") <= _LONGEST_FILTER:
        return as_argument(flag)
    (sandbox.folder / "gtest-flags.txt").write_bytes(f"{flag}\n".encode())
    return f"--gtest_flagfile={path_argument(sandbox.folder / 'gtest-flags.txt')}"


def list_cases(program: Program, sandbox: Sandbox, *, own_filter: bool = False) -> list[Case]:
    """Never empty. With `own_filter`, only those that its arguments or variables select."""
    program.refuse_if_unusable()
    found = everything = _listed(program, sandbox, [] if own_filter else ["--gtest_filter=*"])
    if own_filter and (is_long(found) or not all(map(is_plain, found))):
        everything = _listed(program, sandbox, ["--gtest_filter=*"])
    among = Names(everything)
    return [Case(name, among, _parameters(element)) for name, element in found.items()]


def _listed(program: Program, sandbox: Sandbox, flags: Sequence[str]) -> dict[str, Element]:
    """The list comes as XML, which nothing that the program prints can disturb."""
    report, finished = _run(program, sandbox, "cases.xml", ["--gtest_list_tests", *flags])
    if not finished.ok:
        fault = f"{finished.ending} while listing its cases"
    elif report is None:
        fault = "wrote no list of cases; is it a GoogleTest program (1.8.1 or later)?"
    elif len(report.cases) < len(report.names):
        ((repeated, _),) = Counter(report.names).most_common(1)
        fault = f"has several cases named {repeated}, which no filter can tell apart"
    elif not report.cases:
        fault = "has no test cases"
    else:
        return report.cases
    raise program.listing_error(fault, finished)


def _run(
    program: Program,
    sandbox: Sandbox,
    report_name: str,
    flags: Sequence[str],
    last_progress: Callable[[], float] | None = None,
) -> tuple[Report | None, Finished]:
    report = sandbox.folder / report_name
    report.unlink(missing_ok=True)
    is_sharded = _ONE_SHARD.keys() & {*sandbox.environ, *program.variables(sandbox)}
    flags = [*flags, f"--gtest_output=xml:{path_argument(report)}"]
    finished = program.run(sandbox, flags, _ONE_SHARD if is_sharded else None, last_progress)
    return read_report(report), finished


def _parameters(case: Element) -> str:
    labels = (("type_param", "TypeParam"), ("value_param", "GetParam()"))
    return ", ".join([f"{label} = {case.get(key)}" for key, label in labels if case.get(key)])
