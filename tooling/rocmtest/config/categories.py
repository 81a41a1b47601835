"""Reads the test_categories.yaml of a ROCm library. Keys that we do not know are ignored."""

import shlex
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rocmtest.config.conditions import arch_fits
from rocmtest.config.fields import Field
from rocmtest.config.limits import read_at_most

_DEFAULT_TIMEOUT = 300
_GPU_ENTRY = "exclude_gpu_"
_KEYS = (
    *("test_patterns", "test_tags", "test_labels", "exclude_tags", "exclude_tests"),
    *("extra_args", "env_variables", "test_paths", "pytest_markers", "exclude_markers"),
    *("test_yaml", "therock_ci_exclude"),
)


@dataclass(frozen=True)
class Category:
    """One category. Its patterns are GoogleTest filters, or regular expressions for CTest tests."""

    name: str
    #: Other names that it goes by.
    labels: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    #: The patterns that are excluded everywhere, on this OS, or on this architecture.
    excluded: tuple[str, ...] = ()
    #: Catch2 tags, each written as `[a]` or `[a][b]`. `[]` means every case.
    tags: tuple[str, ...] = ()
    excluded_tags: tuple[str, ...] = ()
    #: CTest labels.
    test_labels: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    #: None means no limit, which the file writes as 0.
    timeout: float | None = _DEFAULT_TIMEOUT
    #: The CTest tests that the category leaves out, and so does not pass on to larger tiers.
    without_tests: tuple[str, ...] = ()
    #: These are for Python tests. Each marker may be an expression, as for -m.
    test_paths: tuple[str, ...] = ()
    pytest_markers: tuple[str, ...] = ()
    exclude_markers: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    #: The file of cases that a GoogleTest program such as rocBLAS's gets with --yaml.
    test_yaml: str = ""
    #: Each section of the file's `general_exclude`, as its patterns and the labels that it gives.
    labelling: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...] = ()

    @property
    def way_to_start(self) -> Hashable:
        """Returns a value that is equal for categories which start a program in the same way."""
        return self.test_yaml, self.args, frozenset(self.environment.items())

    @property
    def suffix(self) -> str:
        """Returns the suffix for the id of a case that runs in several categories."""
        return f"[{self.name}]"


def read_categories(path: Path, arch: str, system: str) -> list[Category]:
    from rocmtest.config.yaml_file import LARGEST_MIB, read_yaml

    # MIOpen's file has a key twice, and their own reader takes the last.
    document = read_yaml(read_at_most(path, LARGEST_MIB), str(path), last_key_wins=True)
    top = Field(document, str(path))
    categories, settings = top["test_categories"].required(), top["execution_settings"]
    if not categories.names():
        categories.refuse("is empty")
    on_gpu = list(_entries_for(top["exclude_gpu"], arch, system))
    excluded_for = {label for entry in on_gpu for label in _words(entry["labels"])}
    gpu_patterns = tuple(each for entry in on_gpu for each in _words(entry["test_patterns"]))
    gpu_tags = tuple(each for entry in on_gpu for each in _words(entry["test_tags"]))
    default = settings["default_timeout"].number(_DEFAULT_TIMEOUT, low=0)
    scale = settings["timeout_multiplier"].number(1, low=0)
    sections = map(top["general_exclude"].__getitem__, top["general_exclude"].names())
    labelling = tuple(
        (_words(each["test_patterns"]), _words(each["labels"]))
        for each in sections
        if isinstance(each.value, dict)
    )

    def category(name: str) -> Category:
        given, is_limited = categories[name].well_spelt(_KEYS), name in excluded_for
        return Category(
            name,
            _words(given["labels"]),
            _words(given["test_patterns"]),
            _excluded(given, "exclude", system)
            + _words(given["therock_ci_exclude"])
            + (gpu_patterns if is_limited else ()),
            _words(given["test_tags"]),
            _excluded(given, "exclude_tags", system) + (gpu_tags if is_limited else ()),
            _words(given["test_labels"]),
            _arguments(given["extra_args"].for_the_system()),
            _variables(settings["environment"]) | _assignments(given["env_variables"]),
            settings["category_timeouts"][name].number(default, low=0) * scale or None,
            _words(given["exclude_tests"]),
            test_paths=_words(given["test_paths"].for_the_system()),
            pytest_markers=_words(given["pytest_markers"]),
            exclude_markers=_words(given["exclude_markers"]),
            pytest_args=_words(given["pytest_args"]),
            test_yaml=given["test_yaml"].text(""),
            labelling=labelling,
        )

    return list(map(category, categories.names()))


def _entries_for(table: Field, arch: str, system: str) -> Iterator[Field]:
    """Yields the entries for this GPU, named exclude_gpu_ARCH or exclude_gpu_ARCH_SYSTEM."""
    for name in table.names():
        if name.startswith(_GPU_ENTRY) and isinstance(table[name].value, dict):
            pattern = name.removeprefix(_GPU_ENTRY).removesuffix(f"_{system}")
            if arch and arch_fits(pattern, arch):
                yield table[name]


def _excluded(category: Field, key: str, system: str) -> tuple[str, ...]:
    return _words(category[key]) + _words(category[f"{key}_{system}"])


def _words(given: Field) -> tuple[str, ...]:
    """Flattens a list of words, since a YAML alias in a list gives a nested list."""
    nested = (_words(each) if isinstance(each.value, list) else [each.text()] for each in given)
    return tuple(word for words in nested for word in words)


def _arguments(given: Field) -> tuple[str, ...]:
    """Reads arguments. A single string is split as a POSIX shell would split it, on any system."""
    try:
        return tuple(shlex.split(given.value)) if isinstance(given.value, str) else _words(given)
    except ValueError as error:
        given.refuse(f"cannot be split into words: {error}")


def _assignments(given: Field) -> dict[str, str]:
    if isinstance(given.value, dict):
        return _variables(given)
    variables = {}
    for word in _words(given.for_the_system()):
        name, equals, variables[name] = word.partition("=")
        if not (name and equals) or "\0" in word:
            given.refuse(f"has {word!r}, which is not NAME=VALUE")
    return variables


def _variables(table: Field) -> dict[str, str]:
    from rocmtest.config.rules import variables_in

    switches = {name: str(v) for name in table.names() if isinstance(v := table[name].value, bool)}
    return variables_in(table.overlaid(Field(switches, table.source)))
