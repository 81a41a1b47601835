"""`rocmtest ctest-dir`."""

import os
import sys
import tempfile
import zlib
from pathlib import Path

import click

from rocmtest.cli._entry_point import EntryPoint
from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed

_SCRIPT = """\
import runpy, sys
sys.argv[:1] = [{name!a}, "ctest"]
runpy.{function}(sys.argv[0], run_name="__main__")
"""


@click.command("ctest-dir")
@click.pass_obj
def command(entry_point: EntryPoint | None) -> None:
    """Print a folder for PATH in which `ctest` is rocmtest.

    Put the folder first on PATH, and a script that calls `ctest` runs `rocmtest ctest` instead.
    """
    from rocmtest.cli._ctest.real import MARK

    pyz = entry_point.pyz if entry_point else ""
    script = _SCRIPT.format(name=pyz or "rocmtest", function="run_path" if pyz else "run_module")
    key = zlib.crc32(os.fsencode(sys.executable + script))
    folder = Settings.read().cache_dir / f"ctest-{key:08x}"
    # The mark comes first, so that this ctest is never taken for the real one.
    write_if_changed(folder / MARK, "`rocmtest ctest-dir` has made this folder.\n")
    if not any(folder.glob("ctest*")):
        _write_program(script, folder)
    click.echo(folder)


def _write_program(script: str, folder: Path) -> None:
    """Makes the program as pip would, since Windows finds only an .exe by its bare name."""
    from distlib.scripts import ScriptMaker, enquote_executable

    with tempfile.TemporaryDirectory() as scratch:
        maker = ScriptMaker(None, scratch)
        maker.executable = enquote_executable(sys.executable)
        maker.script_template, maker.variants = script.replace("%", "%%"), {""}
        # The template is complete, and uses neither of the names after the equals sign.
        made = Path(maker.make("ctest = rocmtest.cli:main")[0])
        write_if_changed(folder / made.name, made.read_bytes(), executable=True)
