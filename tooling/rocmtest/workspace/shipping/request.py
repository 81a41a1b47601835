"""The user's options for shipping a suite."""

import os
from dataclasses import dataclass
from pathlib import Path

from rocmtest.workspace.project import fault_in_name
from rocmtest.workspace.scaffold import name_from
from rocmtest.workspace.shipping.roots import Adjustments
from rocmtest.workspace.shipping.suite import ShippingError


@dataclass(frozen=True)
class Request:
    name: str | None = None
    adjust: Adjustments = Adjustments()  # noqa: RUF009 (it is frozen)
    #: The file of --test-config.
    rules: Path | None = None

    def name_or(self, projects: str | None, folder: str) -> str:
        name = name_from(projects or os.path.basename(folder)) if self.name is None else self.name
        if fault := fault_in_name(name):
            raise ShippingError(f"{fault}; choose another name with --name")
        return name

    def rules_in(self, *folders: Path) -> Path | None:
        """Returns the file of --test-config, or else the first rocmtest.toml in these folders."""
        found = filter(Path.is_file, (folder / "rocmtest.toml" for folder in folders))
        path = self.rules or next(found, None)
        return path and path.parent.resolve() / path.name
