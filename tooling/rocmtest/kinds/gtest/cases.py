"""Asks a GoogleTest program for its cases, and runs one."""

from collections import Counter
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.gtest.programs import GTestError, Program
from rocmtest.kinds.gtest.report import cases_in, judge, read_report
from rocmtest.model import Verdict
from rocmtest.workspace.outdated import why_unusable

LISTING_SECONDS = 120.0
_SHOWN_BYTES = 8192


@dataclass(frozen=True)
class Case:
    #: As GoogleTest has it: `Suite.Name`, `Typed/0.Name` or `Prefix/Suite.Name/3`.
    name: str
    #: Its type and value, if it has them.
    parameters: str = ""

    @property
    def disabled(self) -> bool:
        return any("/DISABLED_" in f"/{part}" for part in self.name.split(".", 1))

    @property
    def flags(self) -> list[str]:
        """Those that run just this case, once."""
        # A filter has no way to quote these two, which a custom name generator can produce.
        pattern = self.name.replace("-", "?").replace(":", "?")
        enable = ["--gtest_also_run_disabled_tests"] if self.disabled else []
        return [f"--gtest_filter={pattern}", *enable, "--gtest_repeat=1"]


def run_case(program: Program, case: Case, sandbox: Sandbox) -> Verdict:
    report = sandbox.folder / "gtest-report.xml"
    command = program.command(report, *case.flags)
    finished = sandbox.run(command, env=program.variables(sandbox.environ))
    return judge(case.name, read_report(report), finished)


def list_cases(program: Program, sandbox: Sandbox) -> list[Case]:
    """Never empty. The list comes as XML, which nothing that the program prints can disturb."""
    assert program.path
    if fault := why_unusable(program.tree, program.path):
        raise GTestError(fault)
    listing = sandbox.folder / "cases.xml"
    command = program.command(listing, "--gtest_list_tests", "--gtest_filter=*")
    finished = sandbox.run(command, env=program.variables(sandbox.environ))
    report = read_report(listing)
    if not finished.ok:
        fault = f"{finished.ending} while listing its cases"
    elif report is None:
        fault = "wrote no list of cases; is it a GoogleTest program (1.8.1 or later)?"
    else:
        cases = [Case(name, _parameters(element)) for name, element in cases_in(report)]
        if not (fault := _fault_of(cases)):
            return cases
    raise GTestError(f"{program.path} {fault}\n{finished.log.excerpt(_SHOWN_BYTES)}".rstrip())


def _parameters(case: Element) -> str:
    labels = {"type_param": "TypeParam", "value_param": "GetParam()"}
    return ", ".join(f"{label} = {case.get(key)}" for key, label in labels.items() if case.get(key))


def _fault_of(cases: list[Case]) -> str:
    if repeated := [name for name, count in Counter(c.name for c in cases).items() if count > 1]:
        return f"has several cases named {repeated[0]}, which no filter can tell apart"
    return "" if cases else "has no test cases"
