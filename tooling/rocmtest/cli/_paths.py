"""The type of every subcommand's paths."""

import os
from pathlib import Path
from typing import Any

import click


class TypedPath(click.Path):
    """A path in which `~` is expanded, since a shell does not do that in `--prefix=~/x`."""

    def __init__(self, **checks: Any) -> None:
        super().__init__(path_type=Path, **checks)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)
