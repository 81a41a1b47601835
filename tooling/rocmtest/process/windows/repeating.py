"""Writes repeat.cmd."""

import sys
from collections.abc import Iterator, Mapping, Sequence

from rocmtest.process.windows import api, cmd

assert sys.platform == "win32"

_UTF8 = 65001


def steps(
    words: Sequence[str],
    cwd: str,
    variables: Mapping[str, str],
    removed: Sequence[str],
    secrets: Mapping[str, str],
) -> Iterator[str]:
    """Yields the lines that run one program."""
    yield "setlocal"
    # Wine's cmd has no working `||`, and its cd leaves an earlier errorlevel standing.
    yield from ("cmd /d /c exit 0", cmd.change_folder(cwd, in_file=True))
    yield "if errorlevel 1 exit /b 1"
    yield from (cmd.setting(*each, secrets, in_file=True) for each in variables.items())
    yield from (cmd.setting(name, "", {}, in_file=True) for name in removed)
    # A batch file would not come back, and `call` would expand its arguments again.
    if cmd.is_batch_file(words[0]):
        yield cmd.setting(cmd.LINE, cmd.batch_file_line(words), secrets, in_file=True)
        yield f'{cmd.STARTER} "%%{cmd.LINE}%%"'
    else:
        yield cmd.command(words, secrets, in_file=True)
    yield 'endlocal & if not "%errorlevel%"=="0" set "repeat_status=%errorlevel%"'


def script(remarks: Sequence[str], body: Sequence[str]) -> bytes:
    """Returns the bytes of the script. Raises ValueError for text that cmd cannot read."""
    body = list(map(cmd.checked, body))
    lines = ["@echo off", *(f"rem {each}" for each in remarks), "setlocal DisableDelayedExpansion"]
    lines.append('set "repeat_status=0"')
    text = "".join(body)
    # cmd reads each line in the console's code page. Wine's knows only the system's own.
    page = api.GetOEMCP() if text.encode("oem", "replace").decode("oem") == text else _UTF8
    if not text.isascii():
        saving = """for /f "tokens=2 delims=:." %%p in ('%SystemRoot%\\System32\\chcp.com') do"""
        lines += [f'{saving} set "repeat_page=%%p"', _code_page(page)]
        body.append(_code_page("%repeat_page%"))
    return "\r\n".join([*lines, *body, "exit /b %repeat_status%", ""]).encode(f"cp{page}")


def _code_page(number: int | str) -> str:
    return f"%SystemRoot%\\System32\\chcp.com {number} >nul 2>nul"
