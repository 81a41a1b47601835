"""The cases of a program that ran whole, as the results that they would be in a batch."""

from dataclasses import replace

from rocmtest.model import Result, name_for_id, own_name, split_pinned


def cases_of(result: Result) -> list[Result]:
    """Only those that failed or have an entry in the config file are known."""
    if own_name(result.id) == result.id:  # The checks of a Python test are not cases.
        return []
    whole = split_pinned(result.id)[0]
    return [
        replace(
            result,
            id=f"{whole}::{name_for_id(check.name)}",
            outcome=check.outcome,
            message=check.message,
            ending=check.ending,
            checks=(),
        )
        for check in result.checks
    ]
