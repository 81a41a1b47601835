"""Asks a GoogleTest program for its cases, and runs some of them."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.gtest.filters import Names, is_long, is_plain
from rocmtest.kinds.gtest.report import Report, judge, read_report
from rocmtest.kinds.programs import Program
from rocmtest.model import Verdict
from rocmtest.process import Finished
from rocmtest.process.conventions import as_argument, path_argument

#: Sharding would leave a case to a shard that nobody runs. It has flags from version 1.18 on.
SHARD_FLAG = re.compile(r"--?gtest_(total_shards|shard_index)")
_ONE_SHARD = {"GTEST_TOTAL_SHARDS": "1", "GTEST_SHARD_INDEX": "0"}
#: A longer filter goes into a file.
_LONGEST_FILTER = 2000
_DISABLED = re.compile(r"(?:^|/|^[^.]*\.)DISABLED_")


class Case(NamedTuple):
    #: The name as GoogleTest writes it: `Suite.Name`, `Typed/0.Name` or `Prefix/Suite.Name/3`.
    name: str
    among: Names
    #: Its type and value, if it has them.
    parameters: str = ""

    @property
    def disabled(self) -> bool:
        return "DISABLED_" in self.name and bool(_DISABLED.search(self.name))


def run_case(program: Program, case: Case, sandbox: Sandbox) -> Verdict:
    return judge(case.name, *run_cases(program, [case], sandbox))


def run_cases(
    program: Program,
    cases: Sequence[Case],
    sandbox: Sandbox,
    flags: Sequence[str] = (),
    last_progress: Callable[[], float] | None = None,
) -> tuple[Report | None, Finished]:
    """Runs the cases in one process, once each, and in the program's own order."""
    flag = filter_flag(cases[0].among.filter_for([case.name for case in cases]), sandbox)
    enable = ["--gtest_also_run_disabled_tests"] if any(case.disabled for case in cases) else []
    in_order = ["--gtest_shuffle=0"] if len(cases) > 1 else []
    flags = [flag, *enable, "--gtest_repeat=1", *in_order, *flags]
    return run_for_report(program, sandbox, flags, last_progress)


def filter_flag(text: str, sandbox: Sandbox) -> str:
    if len(flag := f"--gtest_filter={text}") <= _LONGEST_FILTER:
        return as_argument(flag)
    (sandbox.folder / "gtest-flags.txt").write_bytes(f"{flag}\n".encode())
    return f"--gtest_flagfile={path_argument(sandbox.folder / 'gtest-flags.txt')}"


def list_cases(program: Program, sandbox: Sandbox, *, own_filter: bool = False) -> list[Case]:
    """Lists at least one case. With `own_filter`, the program's own filter applies."""
    program.refuse_if_unusable()
    found = everything = _listed(program, sandbox, own_filter=own_filter)
    if own_filter and (is_long(found.cases) or not all(map(is_plain, found.cases))):
        everything = _listed(program, sandbox, own_filter=False)
    among, parameters = Names(everything.cases), found.parameters
    return [Case(name, among, parameters.get(name, "")) for name in found.cases]


def listing_flags(*, own_filter: bool) -> list[str]:
    return ["--gtest_list_tests", *([] if own_filter else ["--gtest_filter=*"])]


def _listed(program: Program, sandbox: Sandbox, *, own_filter: bool) -> Report:
    """Gets the list as XML, which nothing that the program prints can disturb."""
    flags = listing_flags(own_filter=own_filter)
    report, finished = run_for_report(program, sandbox, flags, report_name="cases.xml")
    if not finished.ok:
        fault = f"{finished.ending} while listing its cases"
    elif report is None:
        fault = "wrote no list of cases; is it a GoogleTest program (1.8.1 or later)?"
    elif report.repeated:
        fault = f"has several cases named {report.repeated}, which no filter can tell apart"
    elif not report.cases:
        fault = "has no test cases"
    else:
        return report
    raise program.listing_error(fault, finished)


def run_for_report(
    program: Program,
    sandbox: Sandbox,
    flags: Sequence[str],
    last_progress: Callable[[], float] | None = None,
    report_name: str = "gtest-report.xml",
) -> tuple[Report | None, Finished]:
    report = sandbox.folder / report_name
    report.unlink(missing_ok=True)
    is_sharded = _ONE_SHARD.keys() & {*sandbox.environ, *program.variables(sandbox)}
    if any(map(SHARD_FLAG.match, program.args)):
        flags = [*flags, "--gtest_total_shards=1", "--gtest_shard_index=0"]
    flags = [*flags, f"--gtest_output=xml:{path_argument(report)}"]
    finished = program.run(sandbox, flags, _ONE_SHARD if is_sharded else None, last_progress)
    return read_report(report), finished
