"""Runs the compiler: first to preprocess each source, and then on the source or on its rewrite.

The compiler stays in our process group, so whatever stops the build stops it.
"""

import os
import signal
import subprocess
import sys

from rocmtest.hostcc.command import Argument, Command, CommandError, stem_of
from rocmtest.hostcc.rewrite import DEFINE, rewrite
from rocmtest.hostcc.source import SourceError

# A correct source would get these warnings once its comments and macros are gone.
_QUIET_GCC = [
    "-Wno-implicit-fallthrough",
    "-Wno-misleading-indentation",
    "-Wno-tautological-compare",
]
_QUIET_CLANG = [
    *("-Wno-unknown-warning-option", "-Wno-unused-command-line-argument", "-Wno-gnu-line-marker"),
    *("-Wno-parentheses-equality", "-Wno-self-assign", "-Wno-constant-logical-operand"),
    *("-Wno-misleading-indentation", "-Wno-tautological-compare", "-Wno-unused-value"),
]


def main(arguments: list[str]) -> int:
    """The arguments are a count N, the N words of the compiler's command, and hipcc's arguments."""
    split = 1 + int(arguments[0])
    try:
        return _compile(Command(arguments[1:split], arguments[split:]))
    except SourceError as error:
        sys.stderr.buffer.write(os.fsencode(f"{error}\n"))
    except (CommandError, OSError) as error:
        print(f"hipcc: error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1


def _compile(command: Command) -> int:
    texts: dict[Argument, str] = {}
    for source in command.sources:
        first = subprocess.run([*command.preprocess(source), DEFINE], capture_output=True)
        given = os.fsdecode(first.stdout)
        text = None if first.returncode else rewrite(given, sanitizing=command.is_sanitizing)
        # A source that is compiled as it is will give these messages again.
        if first.returncode or text is not None:
            sys.stderr.buffer.write(first.stderr)
            sys.stderr.flush()
        if first.returncode:
            return _status(first.returncode)
        if text is not None:
            texts[source] = text
    if not texts:
        _become(command.compile({}))
    return _compile_rewritten(command, texts)


def _become(words: list[str]) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    os.execvp(words[0], words)


def _compile_rewritten(command: Command, texts: dict[Argument, str]) -> int:
    import tempfile

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="hipcc-") as scratch:
        paths = {}
        for count, (source, text) in enumerate(texts.items()):
            os.mkdir(folder := f"{scratch}/{count}")
            # Without -o, the compiler names its output after this file.
            paths[source] = f"{folder}/{stem_of(source.words[0])}.ii"
            with open(paths[source], "wb") as file:
                file.write(os.fsencode(text))
        is_clang = '\n# 1 "<built-in>" 3\n' in text[:4096]
        quiet = _QUIET_CLANG if is_clang else _QUIET_GCC
        return _status(subprocess.call([*command.compile(paths), *quiet]))


def _status(returncode: int) -> int:
    return returncode if returncode >= 0 else 128 - returncode
