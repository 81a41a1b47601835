"""Finds the file of a run's durations, and reads what earlier runs stored."""

from pathlib import Path

from rocmtest.distribute.durations import read_durations
from rocmtest.errors import SettingError
from rocmtest.files import StoredFileError
from rocmtest.model import Origin, own_name
from rocmtest.run.context import Context
from rocmtest.run.history import History


def cached_durations_file(context: Context) -> Path:
    where = "emulated" if context.machine.emulator else context.tree.platform
    return context.settings.cache_dir / f"durations-{where}.json"


def durations_file(context: Context) -> Path:
    named = context.options.durations_file
    return context.options.path(named) if named else cached_durations_file(context)


def known_durations(context: Context) -> dict[str, float]:
    known, options = _remembered(context), context.options
    if options.slurm is None or options.durations_file:
        return known
    latest = History(context, Origin).latest_durations()
    return {test: s for test, s in known.items() if own_name(test) not in latest} | latest


def _remembered(context: Context) -> dict[str, float]:
    path = durations_file(context)
    try:
        return read_durations(path) if path.exists() else {}
    except (StoredFileError, OSError) as error:
        if context.options.durations_file:
            raise SettingError(str(error)) from error
        # Only the order of the tests suffers. The summary names the fault when it cannot write the
        # file.
        return {}
