"""Damages a tool's output in seeded ways, for the tests of the parsers."""

import json
import random
import re
from contextlib import suppress

_NUMBERS = "nan -nan inf -inf Infinity NaN 1e999 1.7e308 5e-324 0 -1 0x10 1_0 1,5 N/A [N/A] ²"
_SYNTAX = 'null true {} [] "" " "\\ud800" "\\u0000" , : { ] \\ \N{REPLACEMENT CHARACTER}'
_WORDS = [
    *_NUMBERS.split(),
    *_SYNTAX.split(),
    *["", " ", "\n", "\r", "\0", "\x0c", "9" * 400, "9" * 5000, "[" * 980 + "]" * 980, "[" * 9999],
]
_VALUES = [None, True, 0, -1, 1.5, 1.7e308, 10**400, float("nan"), float("inf"), "", "x", "\ud800"]
_VALUES += [[], {}, [None], ["x"], [[]], [{}], {"x": 1}]


def mutations(samples, seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        text = chance.choice(samples)
        for _ in range(chance.choice([1, 1, 2, 4])):
            text = chance.choice(_WAYS)(chance, text)
        yield text


def _word(chance, text):
    pattern = chance.choice([r"\d[\d.e+-]*", r"[\w.]+", r'"[^"\n]*"', r"\W"])
    start, end = chance.choice([each.span() for each in re.finditer(pattern, text)] or [(0, 0)])
    return text[:start] + chance.choice(_WORDS) + text[end:]


def _every_number(chance, text):
    word = chance.choice(_WORDS)[:400]
    return re.sub(r"(?<![\w.])\d[\d.]*\b", lambda _: word, text[:20_000])


def _cut(chance, text):
    start, end = sorted(chance.randint(0, len(text)) for _ in range(2))
    return chance.choice([text[:start], text[end:], text[:start] + text[end:]])


def _lines(chance, text):
    lines = text.split("\n")
    line = lines[chance.randrange(len(lines))]
    place = chance.randrange(len(lines))
    lines[place : place + 1] = chance.choice([[], [line], [line, lines[place]]])
    return "\n".join(lines)


def _json_value(chance, text):
    with suppress(ValueError, RecursionError):
        holder = [json.loads(text)]
        container, key = chance.choice(list(_places(holder)))
        container[key] = chance.choice(_VALUES)
        return json.dumps(holder[0], indent=1)
    return _word(chance, text)


def _places(value):
    if isinstance(value, list | dict):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


_WAYS = [_word, _word, _word, _json_value, _json_value, _every_number, _cut, _lines]
