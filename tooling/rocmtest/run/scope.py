"""Records where a run took place and whether it was complete, for `rocmtest known`."""

import platform

from rocmtest.config.conditions import Place
from rocmtest.model.scope import Scope
from rocmtest.run.context import Context
from rocmtest.run.options import Options
from rocmtest.system.rocm import rocm_version

#: With these, pytest leaves tests out before the run sees them.
_HIDING_OPTIONS = ("--sw", "--stepwise")


def place_of(context: Context) -> Place:
    return Place(
        sorted({gpu.arch or "" for gpu in context.gpus.gpus}) or ["host"],
        platform.system().lower(),
        rocm_version(context.settings.rocm_path),
        context.machine.emulator.version if context.machine.emulator else None,
    )


def scope_of(context: Context, deselected: int) -> Scope:
    place = place_of(context)
    is_whole = not (deselected or _hides_tests(context.options))
    return Scope(tuple(place.archs), place.os, place.rocm, place.emulator, is_whole)


def _hides_tests(options: Options) -> bool:
    """Says whether the run may leave out tests without counting them as deselected."""
    if options.lf or options.rerun_from or options.tier or options.therock:
        return True
    has_ids = any("::" in source for source in options.sources)
    return has_ids or any(word.startswith(_HIDING_OPTIONS) for word in options.arguments)
