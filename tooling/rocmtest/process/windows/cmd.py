"""Quotes for cmd.exe, which reads a line before the program splits it into words."""

import re
from collections.abc import Iterable, Mapping, Sequence

#: A batch file is started by `STARTER "%LINE%"`: cmd expands nothing in a variable's value.
STARTER, LINE = "cmd /d /v:off /s /c", "ROCMTEST_BATCH_LINE"
_LONGEST_LINE = 8191
_PLAIN = re.compile(r"[\w@+:./\\~#$\[\]{}*?'-]+")
#: These separate a batch file's arguments, but not a program's.
_PLAIN_ARGUMENT = re.compile(r"[\w@+:./\\~#$\[\]{}'=,-]+")
_SPECIAL = re.compile(r'[\^&|<>()"]')


def is_batch_file(program: str) -> bool:
    return program.lower().endswith((".bat", ".cmd"))


def batch_file_line(words: Sequence[str]) -> str:
    """Returns the value for the variable LINE."""
    script, *arguments = words
    doubled = (word.replace('"', '""') for word in arguments)
    quoted = (word if _PLAIN.fullmatch(word) else _in_quotes(word) for word in doubled)
    return checked(" ".join([_in_quotes(script), *quoted]))


def checked(line: str) -> str:
    if re.search(r"[\r\n]", line):
        raise ValueError("cmd cannot take a line break in an argument or a variable")
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"cmd cannot take a line of over {_LONGEST_LINE} characters")
    return line


def join(words: Iterable[str], secrets: Mapping[str, str], *, in_file: bool = False) -> str:
    """Joins words into a line for cmd. `secrets` maps a value to the variable that replaces it."""

    def quote(word: str) -> str:
        is_secret = any(value in word for value in secrets)
        if _PLAIN_ARGUMENT.fullmatch(word) and not is_secret:
            return word
        # The C library's rule: backslashes are doubled only before a quote.
        return _escaped(_in_quotes(re.sub(r'(\\*)"', r'\1\1\\"', word)), secrets, in_file)

    return " ".join(map(quote, words))


def command(words: Sequence[str], secrets: Mapping[str, str], *, in_file: bool = False) -> str:
    # cmd itself must see where the first word ends, and would take `/` for the start of a switch.
    program = words[0].replace("/", "\\")
    if not _PLAIN.fullmatch(program):
        program = f'"{program.replace("%", "%%") if in_file else program}"'
    return f"{program} {join(words[1:], secrets, in_file=in_file)}".rstrip()


def change_folder(folder: str, *, in_file: bool = False) -> str:
    text = '"' + folder.replace("/", "\\") + '"'
    return f"cd /d {_escaped(text, {}, in_file)}"


def setting(name: str, value: str, secrets: Mapping[str, str], *, in_file: bool = False) -> str:
    text = f'"{name}={value}"'
    return f"set {_escaped(text, secrets, in_file)}"


def _in_quotes(text: str) -> str:
    return '"' + re.sub(r"\\+\Z", r"\g<0>\g<0>", text) + '"'


def _escaped(quoted: str, secrets: Mapping[str, str], in_file: bool) -> str:
    """Quotes protect everything except a quote and `%`, so a word with those gets carets."""
    values = sorted(secrets, key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, values)) or '(?!)'})", quoted)
    by_carets = '"' in quoted[1:-1] or (not in_file and "%" in "".join(parts[::2]))

    def escape(part: str) -> str:
        part = _SPECIAL.sub(r"^\g<0>", part) if by_carets else part
        return part.replace("%", "%%" if in_file else "^%")

    return "".join(f"%{secrets[part]}%" if part in secrets else escape(part) for part in parts)
