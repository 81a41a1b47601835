"""Makes a subtest of each check."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.plugin.options import disabled_checks
from rocmtest.plugin.profilers import case_of, needing
from rocmtest.profilers.assertions import Checks
from rocmtest.profilers.errors import Absent, ProfilerError
from rocmtest.traces.errors import BadRequest


def as_subtest(name: str, item: pytest.Item, subtests: pytest.Subtests) -> Callable[..., None]:
    """Returns the named check as a subtest, which takes the arguments that all checks share."""
    method = getattr(Checks(case_of(item)), name)
    signature = inspect.signature(method)

    @functools.wraps(method)
    def run(
        *arguments: Any,
        skip_on_fail: bool = False,
        fail_message: str | None = None,
        print_output: bool = False,
        **keywords: Any,
    ) -> None:
        # For a check of a file, the patterns apply to its printout.
        shared = (key for key in ("pass_regex", "fail_regex") if key not in signature.parameters)
        patterns = {key: keywords.pop(key, None) for key in shared}
        title = signature.bind(*arguments, **keywords).arguments.get("subtest_name")
        with subtests.test(title or name.removeprefix("assert_")):
            if name in disabled_checks(item):
                pytest.skip(f"{name} is switched off by a disable marker; see --allow-disabled")
            try:
                checks = Checks(case_of(item), any(patterns.values()))
                printout = getattr(checks, name)(*arguments, **keywords)
                if print_output:
                    print(printout)
                checks.match(printout, patterns.get("pass_regex"), patterns.get("fail_regex"))
            except Absent:
                with needing():
                    raise
            except RocmtestError as error:
                message = ": ".join(filter(None, [fail_message, str(error)]))
                # A test that asks for something impossible is wrong, even with `skip_on_fail`.
                if skip_on_fail and not isinstance(error, ProfilerError | BadRequest):
                    pytest.skip(message.partition("\nfound:")[0])
                # The summary shows one line, and the first alone would name only the file.
                raise pytest.fail.Exception(message.replace(":\n  ", ": ", 1), False) from None

    return run
