"""How a run's cost grows with its entries of rocmtest.toml, and with its tests' locks."""

from collections.abc import Callable, Iterator
from pathlib import Path

from commands import ROCMTEST, command
from measure import Figure, side_by_side

_FEW, _MANY = 500, 5000
_ENTRY = '[[tests]]\nmatch = "Suite{group}.Case{n}$"\ntimeout = 60\n'
_LOCKS = {
    "a shared and an own lock": "all;own{n}",
    "a shared lock and one of a pair": "all;pair{pair}",
}


def measure(scratch: Path) -> Iterator[Figure]:
    cases = {"an entry each": ("", _ENTRY)} | {what: (locks, "") for what, locks in _LOCKS.items()}
    for number, (what, given) in enumerate(cases.items()):
        runs = (_run(scratch / f"{number}-{count}", count, *given) for count in (_FEW, _MANY))
        few, many = side_by_side(*runs, repeats=3)
        detail = f"{many:.2f} s against {few:.2f} s"
        yield Figure(f"{_MANY:,} tests with {what} / {_FEW}", many / few, 10, detail=detail)


def _run(folder: Path, count: int, locks: str, entry: str) -> Callable[[], None]:
    folder.mkdir()
    test = "add_test(Suite{group}.Case{n} /bin/true)\n"
    if locks:
        test += (
            f'set_tests_properties(Suite{{group}}.Case{{n}} PROPERTIES RESOURCE_LOCK "{locks}")\n'
        )
    for name, text in (("CTestTestfile.cmake", test), ("rocmtest.toml", entry)):
        lines = (text.format(n=n, group=n // 50, pair=n // 2) for n in range(count))
        (folder / name).write_text("".join(lines))
    return command(*ROCMTEST, "run", "-n4", "--ctest=.", cwd=folder)
