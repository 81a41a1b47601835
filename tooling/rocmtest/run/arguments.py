"""Reads the command line of `rocmtest run` without pytest, and prints its help."""

import argparse
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from rocmtest.errors import SettingError
from rocmtest.run.option_table import GROUPS, our_options
from rocmtest.run.options import Options

_ABOUT = """\
Runs tests, and writes their results as JUnit, JSON and an HTML page.

Name a CTest build folder with --ctest, a test program with --gtest or --catch2, or pytest tests by
their paths or ids. If you name none, it runs the tests of the rocmtest or CMake project that you
are in. Outside a project, it runs rocmtest's own suites."""
_MORE = """\
Every option of pytest and of its plugins works too. --pytest-help lists them.

The exit status is 0 if the run passed, 1 if it failed, 2 if it was interrupted, 3 after an
internal error, 4 if it was refused (as for a wrong option), and 5 if nothing was checked."""
_SLOTS_FOR_EACH_GPU = 16
#: These are the flags that users of ctest type, and what they stand for here.
_SPELLINGS = {
    "-V": ("--verbose", "--show-output"),
    "-VV": ("--verbose", "--show-output"),
    "--extra-verbose": ("--verbose", "--show-output"),
    # pytest's own --debug still works as --debug=FILE.
    "--debug": ("--debug-program", "--capture=no"),
}


class _NotOurs(SettingError):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _NotOurs(message)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "rocmtest run",
        "%(prog)s [OPTIONS] [PATH_OR_ID ...]",
        _ABOUT,
        _MORE,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 34, 110),
        add_help=False,
        allow_abbrev=False,
    )
    ungrouped = dict(our_options())
    for title, options in (*GROUPS.items(), ("Other", ungrouped)):
        group = parser.add_argument_group(title)
        for flags, option in list(options.items()):
            group.add_argument(*flags.split(), **option)
            ungrouped.pop(flags, None)
    return parser


def help_text() -> str:
    return _parser().format_help()


def parse(words: Sequence[str]) -> Options | None:
    """Returns None if an argument is not in our table. pytest then parses or refuses it."""
    try:
        return parse_or_refuse(words)
    except _NotOurs:
        return None


def parse_or_refuse(words: Sequence[str]) -> Options:
    options, rest = _parser().parse_known_args(words, Options())
    if unknown := [word for word in rest if word.startswith(("-", "@"))]:
        raise _NotOurs(f"there is no option {unknown[0]}")
    options.here, options.arguments, options.paths = Path.cwd(), words, rest
    return options


def in_one_spelling(arguments: Sequence[str]) -> Iterator[str]:
    """Rewrites `--flag VALUE` as `--flag=VALUE`, and replaces ctest's flags with ours.

    pytest looks for its root folder before it knows our flags, and would take a separate value for
    the path of a test.
    """
    with_text = {
        flag
        for flag, option in our_options()
        if "metavar" in option and option.get("type") in (None, Path)
    }
    words = iter(arguments)
    for word in words:
        value = next(words, None) if word in with_text else None
        yield from _SPELLINGS.get(word, [word]) if value is None else [f"{word}={value}"]


def with_default_slots(words: list[str]) -> list[str]:
    """Makes --each-gpu run in parallel. The user's own -n comes later, and so overrides this."""
    is_parallel = "--each-gpu" in words and "--debug-program" not in words
    return [f"-n{_SLOTS_FOR_EACH_GPU}", *words] if is_parallel else words


def without_options(arguments: Sequence[str], options: Container[str]) -> list[str]:
    """Drops options that take one value, however each is written."""
    kept, words = [], iter(arguments)
    for word in words:
        if word in options:
            next(words, None)
        elif word.partition("=")[0] not in options and word[:2] not in options:
            kept.append(word)
    return kept
