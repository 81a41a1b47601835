"""Makes text from a trace, or a file's name, harmless to a terminal and to a spreadsheet."""

import re

__all__ = ["csv_cell", "visible"]

# Control codes, what breaks or reverses a line, and the surrogates that no encoding can write.
_UNSAFE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def visible(text: str, keep: str = "") -> str:
    r"""Spells control codes out, as in `\x1b`, except those in `keep`."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else _spelt(found[0]), text)


def _spelt(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # A byte of a file's name that could not be decoded.
        character = chr(ord(character) & 0xFF)
    return ascii(character)[1:-1]


def csv_cell(text: str, keep: str) -> str:
    """Not by csv.writer, which leaves a carriage return unquoted when rows end in a line feed."""
    text = visible(text, keep)
    if _FORMULA.match(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
