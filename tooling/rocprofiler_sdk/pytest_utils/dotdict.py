"""A dict whose keys are also attributes, and a fast way to load JSON into it."""

from collections.abc import Mapping
from typing import Any

from rocmtest.traces.files import StrPath, gc_paused, load_json
from rocprofiler_sdk.pytest_utils import collapse_dict_list

__all__ = ["dotdict", "load_dotdict"]

_SCALARS = frozenset({int, float, str, bool, type(None)})


class dotdict(dict[Any, Any]):
    """Copies nested dicts into dotdicts, and tuples into lists. A missing attribute is None."""

    __slots__ = ()

    def __init__(self, mapping: Mapping[Any, Any]) -> None:
        super().__init__(mapping)
        with gc_paused():
            _convert_values(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in self:
            raise AttributeError(name)  # copy, pickle and pandas probe for their hooks
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        del self[name]


# The parser builds objects inside out, so nothing is left to convert. With dict's own __init__,
# making one runs no Python code.
_Converted: Any = type("dotdict", (dotdict,), {"__slots__": (), "__init__": dict.__init__})
_Converted.__qualname__ = "_Converted"  # where pickle looks for it


def _convert_values(target: dotdict) -> dotdict:
    for key, value in dict.items(target):
        if type(value) not in _SCALARS:
            target[key] = _convert(value)
    return target


def _convert(value: Any) -> Any:
    if isinstance(value, dict):
        return _convert_values(_Converted(value))
    if isinstance(value, list | tuple):
        return [_convert(item) for item in value]
    return value


def load_dotdict(path: StrPath) -> Any:
    """`dotdict(collapse_dict_list(json.load(file)))` in one pass, also for a gzipped file."""
    data = collapse_dict_list(load_json(path, object_hook=_Converted))
    return _Converted(data) if isinstance(data, dict) else data
