"""The options that `install` and `package` share, and the shipment that is made from them."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from rocmtest.cli import _options
from rocmtest.cli._paths import TypedPath
from rocmtest.config.rules import read_rules
from rocmtest.config.settings import Settings
from rocmtest.kinds.ctest.shipping import ship_ctest
from rocmtest.process.conventions import require_linux
from rocmtest.workspace.cmake import build_folder_around
from rocmtest.workspace.shipping.python_suite import ship_pytest
from rocmtest.workspace.shipping.request import Request
from rocmtest.workspace.shipping.roots import Adjustments
from rocmtest.workspace.shipping.shipment import Shipment
from rocmtest.workspace.shipping.suite import ShippingError
from rocmtest.workspace.tree import names_in


class Wanted(NamedTuple):
    ctest: Path | None
    pytest: Path | None
    ctest_config: str | None
    name: str | None
    include: Sequence[str]
    exclude: Sequence[str]
    test_config: Path | None

    def shipment(self, settings: Settings) -> Shipment | None:
        """Returns the shipment, or None if no suite was named.

        It also prints the suite's warnings.
        """
        if self.ctest and self.pytest:
            raise click.UsageError("--ctest and --pytest cannot be combined; ship one at a time")
        given = [name for name, value in self._asdict().items() if value not in (None, ())]
        if given and not (self.ctest or (self.pytest and not self.ctest_config)):
            needed = "--ctest" if self.pytest else "--ctest or --pytest"
            raise click.UsageError(f"--{given[bool(self.pytest)].replace('_', '-')} needs {needed}")
        if not given:
            return None
        require_linux("shipping tests")
        request = Request(self.name, Adjustments(self.include, self.exclude), self.test_config)
        if self.pytest:
            shipment = ship_pytest(self.pytest, request, settings)
        else:
            tests = Path(os.path.abspath(str(self.ctest)))
            if names_in(build := build_folder_around(tests) or tests):
                raise ShippingError(
                    f"{build} includes RocmTest, so run `rocmtest install --build-dir {build}` "
                    "instead; that ships all its tests, including those from add_test"
                )
            shipment = ship_ctest(tests, request, settings, self.ctest_config)
        if rules := shipment.sources.get(shipment.suite.rules):
            # A mistake in the file must show now, and not on the test machine.
            read_rules(Path(rules.path))
            click.echo(f"-- Known failures and rules: {rules.path}")
        for line in shipment.warnings():
            click.echo(f"-- Warning: {line}")
        if needs := shipment.needs():
            click.echo(f"-- The test machine must have: {', '.join(needs)}")
        return shipment


def suite_options(handler: _options.Handler) -> _options.Handler:
    """Adds the fields of Wanted as options, and passes them to `handler` as `wanted`."""

    @click.option(
        "--ctest",
        type=TypedPath(file_okay=False),
        metavar="BUILD",
        help="Ship the tests of this built CTest tree.",
    )
    @click.option("--pytest", type=_options.FOLDER, metavar="DIR", help="Ship this pytest suite.")
    @click.option(
        "--ctest-config", metavar="NAME", help="Ship this configuration, as ctest -C names it."
    )
    @click.option("--name", help="Call the file NAME-tests.pyz. [default: the project's name]")
    @click.option(
        "--include", multiple=True, metavar="GLOB", help="Also ship the paths that match."
    )
    @click.option(
        "--exclude", multiple=True, metavar="GLOB", help="Leave out the paths that match."
    )
    @click.option(
        "--test-config",
        type=TypedPath(dir_okay=False, exists=True),
        help="Ship this rocmtest.toml. [default: the one in this folder, or else the one "
        "in the sources]",
    )
    @functools.wraps(handler)
    def with_options(**values: Any) -> None:
        handler(wanted=Wanted(*map(values.pop, Wanted._fields)), **values)

    return with_options


def size_of(*paths: Path) -> str:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return f"{sum(file.stat().st_size for file in files) / 1e6:.1f} MB"
