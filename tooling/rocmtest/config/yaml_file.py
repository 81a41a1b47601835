"""Reads YAML as it was typed, and refuses what aliases or nesting would blow up."""

from contextlib import suppress
from typing import Any, NoReturn

import yaml

from rocmtest.config.fields import FieldError
from rocmtest.config.limits import DEEPEST, TOO_DEEP, hint_on

LARGEST_MIB = 4
MOST_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    """Measures the document as it is read, with each alias counted as all that it stands for."""

    last_key_wins = False

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._values = self._characters = self._depth = 0
        #: Of each whole node: its values, its characters and its levels.
        self._sizes: dict[yaml.Node, tuple[int, int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        before = self._values, self._characters
        if self._depth > DEEPEST:
            _refuse(TOO_DEEP, event)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        assert node
        if isinstance(event, yaml.AliasEvent):
            if node not in self._sizes:
                _refuse(f"the alias *{event.anchor} is inside what it stands for", event)
        else:
            text = node.value if isinstance(node, yaml.ScalarNode) else ""
            levels = max((self._sizes[child][2] + 1 for child in _children(node)), default=0)
            inside = self._values - before[0], self._characters - before[1]
            self._sizes[node] = inside[0] + 1, inside[1] + len(text), levels
            if not self.last_key_wins:
                _refuse_repeated_keys(node)
        values, characters, levels = self._sizes[node]
        self._values, self._characters = before[0] + values, before[1] + characters
        if self._depth + levels > DEEPEST:
            _refuse(TOO_DEEP, event)
        if self._values > MOST_VALUES or self._characters > LARGEST_MIB << 20:
            limits = f"{MOST_VALUES:,} values or {LARGEST_MIB} MiB"
            _refuse(f"with its aliases written out, it has over {limits}", event)
        return node


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [each for pair in node.value for each in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _refuse_repeated_keys(node: yaml.Node) -> None:
    """PyYAML would silently drop all but the last of two equal keys."""
    seen = set()
    for key in _children(node)[::2] if isinstance(node, yaml.MappingNode) else []:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                _refuse(f"{key.value} is repeated", key)
            seen.add(key.value)


def _refuse(problem: str, place: Any) -> NoReturn:
    raise yaml.MarkedYAMLError(None, None, problem, place.start_mark)


def _as_typed(loader: _Loader, node: yaml.ScalarNode) -> object:
    """YAML would make 8 of 010, and 1.1 of the version 1.10."""
    text = loader.construct_scalar(node)
    for number in (int, float):
        with suppress(ValueError):
            if str(number(text)) == text:
                return number(text)
    return text


for _tag in ("int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_typed)


class _LenientLoader(_Loader):
    last_key_wins = True


def read_yaml(data: bytes, source: str, *, last_key_wins: bool = False) -> object:
    try:
        return yaml.load(data, _LenientLoader if last_key_wins else _Loader)
    except yaml.MarkedYAMLError as error:
        # Its own message would quote the line, which may hold the key.
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise FieldError(f"{source}, line {line}: {error.problem}{hint_on(data)}") from None
    except yaml.reader.ReaderError as error:
        where = f"position {error.position} ({error.reason})"
        raise FieldError(f"{source} cannot be read at {where}; save it as UTF-8 text") from None
    except (ValueError, KeyError, OverflowError) as error:  # such as "\UFFFFFFFF" or `!!bool x`
        raise FieldError(f"{source} is not YAML: {error!r}") from error
