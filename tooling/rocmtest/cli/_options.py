"""Options that several subcommands share."""

import functools
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from rocmtest.cli._paths import TypedPath
from rocmtest.config.settings import Settings
from rocmtest.kinds.hit.scan import Root
from rocmtest.workspace.platforms import PLATFORM_NAMES, one_of
from rocmtest.workspace.steps import BuildOptions
from rocmtest.workspace.tree import default_build_dir

Handler = Callable[..., None]

FOLDER = TypedPath(file_okay=False, resolve_path=True)
build_dir = click.option(
    "--build-dir",
    type=FOLDER,
    default=lambda: default_build_dir(Settings.read()),
    help="Use this build folder. [default: $ROCPROFSYS_BUILD_DIR, the project's build, or ./build]",
)
jobs = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="Run this many compilers at once."
)


def hit_selection(handler: Handler) -> Handler:
    for name in ("lib-type", "compiler", "runtime"):
        clause = "EXCLUDE_HIP_" + name.upper().replace("-", "_")
        handler = click.option(
            f"--{name}", help=f"Leave out the HIT tests whose {clause} clause has this value."
        )(handler)
    return handler


def compiler_options(handler: Handler) -> Handler:
    options = [
        click.option(
            "--platform",
            help=f"Build for {one_of(PLATFORM_NAMES)}. [default: that of this machine's GPU]",
        ),
        click.option(
            "--arch",
            multiple=True,
            help="Build for this architecture, such as gfx90a or sm_90. [default: those of "
            "this machine's GPUs]",
        ),
        click.option("--build-type", help="Build as Release, RelWithDebInfo, Debug or MinSizeRel."),
        click.option(
            "--sanitize",
            multiple=True,
            metavar="LIST",
            help="Build with these sanitizers: address, undefined or gpu. `none` turns them off.",
        ),
    ]
    for option in reversed(options):
        handler = option(handler)
    return handler


def build_options(handler: Handler) -> Handler:
    """Adds the options of BuildOptions, and passes them to `handler` as `options`."""

    @compiler_options
    @click.option(
        "--hit",
        multiple=True,
        metavar="[LABEL=]ROOT",
        help="Build this tree of HIT (HIP Integrated Tester) sources instead of the "
        "bundled suites.",
    )
    @hit_selection
    @click.option(
        "--define", "-D", multiple=True, metavar="NAME=VALUE", help="Pass this definition to CMake."
    )
    @functools.wraps(handler)
    def with_options(**values: Any) -> None:
        options = BuildOptions(
            **{each.name: values.pop(each.name) for each in fields(BuildOptions)}
        )
        roots = [str(Root.parse(root, Path.cwd())) for root in options.hit]
        handler(options=replace(options, hit=roots), **values)

    return with_options
