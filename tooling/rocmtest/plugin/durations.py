"""Where a run's durations are remembered, and what earlier runs remembered."""

from pathlib import Path

import pytest

from rocmtest.distribute.durations import read_durations
from rocmtest.files import StoredFileError, typed_path
from rocmtest.plugin.context import context_of


def cached_durations_file(config: pytest.Config) -> Path:
    context = context_of(config)
    where = "emulated" if context.machine.emulator else context.tree.platform
    return context.settings.cache_dir / f"durations-{where}.json"


def durations_file(config: pytest.Config) -> Path:
    named: Path | None = config.option.durations_file
    return (
        typed_path(config.invocation_params.dir, named) if named else cached_durations_file(config)
    )


def known_durations(config: pytest.Config) -> dict[str, float]:
    path = durations_file(config)
    try:
        return read_durations(path) if path.exists() else {}
    except (StoredFileError, OSError) as error:
        if config.option.durations_file:
            raise pytest.UsageError(str(error)) from error
        return {}  # only the order suffers, and the summary says why when it cannot add to it
