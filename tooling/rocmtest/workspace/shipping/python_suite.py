"""Makes a shipment of a pytest suite."""

import hashlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.workspace.origin import origin_of_sources
from rocmtest.workspace.shipping.contents import Contents
from rocmtest.workspace.shipping.paths import Mentions, is_below
from rocmtest.workspace.shipping.python_plugins import plugins_used_by
from rocmtest.workspace.shipping.request import Request
from rocmtest.workspace.shipping.roots import Roots
from rocmtest.workspace.shipping.shipment import Shipment
from rocmtest.workspace.shipping.suite import ShippingError

#: This script ends before it imports any file of the suite, whose packages may be missing here.
_ASK_PYTEST = """
import json, os, sys, pytest
class Asker:
    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config):
        names = ("pythonpath", "testpaths")
        found = {name: list(map(str, early_config.getini(name))) for name in names}
        found.update(root=str(early_config.rootpath), ini=str(early_config.inipath or ""))
        with open(sys.argv[1], "w") as file:
            json.dump(found, file)
        os._exit(0)
sys.exit(pytest.main(["-o", "addopts=", "-o", "required_plugins=", "-s", sys.argv[2]], [Asker()]))
"""
_IMPORT = re.compile(r"(?m)^\s*(?:from\s+(\w+)|import\s+(\w+(?:[\w.]*(?:\s+as\s+\w+)?,\s*\w+)*))")
_PLUGIN_NAMES = re.compile(r"(?s)pytest_plugins\s*=\s*(\[.*?\]|\(.*?\)|[^\n]*)|-p\s*(\w+)")
_FIRST_NAME = re.compile(r"""["'](?:\.\.?/)*([\w.-]+)[/"']""")


def ship_pytest(tests: Path, request: Request, settings: Settings) -> Shipment:
    if not (tests.is_dir() and any(tests.glob("**/*.py"))):
        fault = "has no Python files" if tests.is_dir() else "is not a folder"
        raise ShippingError(f"{tests} {fault}; name the folder that you give to pytest")
    found = _ask_pytest(tests, settings.environ)
    root, ini = os.path.realpath(found["root"]), found["ini"]
    between = [folder for folder in tests.parents if is_below(str(folder), root)]
    above = (str(folder / name) for folder in between for name in ("conftest.py", "__init__.py"))
    own = list(filter(os.path.exists, [str(tests), ini, *above, *found["pythonpath"]]))
    # With the root on the path, only what the suite imports from there is wanted.
    own = [path for path in own if path == str(tests) or not is_below(str(tests), path)]
    folders = [str(folder) for folder in between]
    own += _imported(own, [*_packages_above(tests, between), *found["pythonpath"]])
    contents = Contents(Roots(own, [root, str(tests)], request.adjust))
    for path in own:
        contents.add_whole(path)
    if rules := request.rules_in(Path.cwd(), Path(root), tests):
        contents.follow_rules(rules)
    contents.finish()
    shipment = Shipment.of(request.name_or(None, root), contents, rules)
    name_of = contents.roots.name_of
    texts = {path: _text_of(path) for path in contents.files if path.endswith(".py") or path == ini}
    described = {
        "root": name_of(root),
        "ini": ini and name_of(os.path.join(root, os.path.basename(ini))),
        # pytest reads `testpaths` only where it is started in the root without a path.
        "paths": found["testpaths"] if str(tests) == root else [os.path.relpath(tests, root)],
        "plugins": plugins_used_by(list(texts.values()), texts.get(ini, "")),
    }
    origin, digest = origin_of_sources(tests, settings.environ), hashlib.sha256()
    for name, source in shipment.sources.items():
        digest.update(ascii((name.removeprefix(name_of(root)), source.write(len)[:2])).encode())
    identity = origin.build or digest.hexdigest()[:16]
    suite = replace(shipment.suite, commit=origin.commit, branch=origin.branch, build=identity)
    left = dict(_left_beside(contents, texts, root, folders))
    return replace(
        shipment,
        suite=replace(suite, pytest=described),
        not_carried={**left, **shipment.not_carried},
    )


def _ask_pytest(tests: Path, environ: Mapping[str, str]) -> dict[str, Any]:
    """Asks pytest for its root folder and settings, on which the ids of the tests depend."""
    env = {name: value for name, value in environ.items() if not name.startswith("PYTEST_")}
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    here = Path.cwd() if tests.is_relative_to(Path.cwd().resolve()) else tests
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
        script, answer = Path(scratch, "ask.py"), Path(scratch, "answer")
        script.write_text(_ASK_PYTEST)
        command = [sys.executable, *map(str, (script, answer, tests))]
        ended, said = process.capture(command, timeout=300, cwd=here, env=env)
        if not (ended.ok and answer.is_file()):
            raise ShippingError(f"pytest cannot read the settings of {tests}:\n{said.strip()}")
        found: dict[str, Any] = json.loads(answer.read_text())
    return found


def _packages_above(tests: Path, between: Sequence[Path]) -> Iterator[str]:
    """pytest puts the folder of each conftest.py, and the one above a package, on the path."""
    for inner, folder in zip((tests, *between), between, strict=False):
        if (folder / "conftest.py").is_file() or (inner / "__init__.py").is_file():
            yield str(folder)


def _imported(own: Sequence[str], search_path: Sequence[str]) -> list[str]:
    """Finds the modules and packages that the suite imports from its own checkout."""
    found = list(own)
    for path in found:  # What is found is searched in its turn.
        files = [Path(path)] if os.path.isfile(path) else Path(path).glob("**/*.py")
        text = "\n".join(map(_text_of, files)) if search_path else ""
        words = " ".join(map(" ".join, [*_IMPORT.findall(text), *_PLUGIN_NAMES.findall(text)]))
        # The suite's own package is imported for it, even if no file says so.
        names = {*re.findall(r"(?<![\w.])\w+", words)}
        for folder in search_path:
            way = os.path.relpath(path, folder).split(os.sep)[0]
            is_package = os.path.isfile(os.path.join(folder, way, "__init__.py")) and way != ".."
            for name in sorted(names | ({way} if is_package else set())):
                places = (os.path.join(folder, name), os.path.join(folder, f"{name}.py"))
                found += [each for each in places if _is_module(each) and each not in found]
    return found[len(own) :]


def _is_module(path: str) -> bool:
    return os.path.isfile(path) if path.endswith(".py") else any(Path(path).glob("*.py"))


def _left_beside(
    contents: Contents, texts: Mapping[str, str], root: str, folders: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yields the files above the suite that its Python files seem to name, with reasons."""
    in_root, roots = Mentions([root]), contents.roots
    beside = {name: os.path.join(folder, name) for folder in folders for name in os.listdir(folder)}
    for path, text in sorted(texts.items()):
        named = [beside[name] for name in _FIRST_NAME.findall(text) if name in beside]
        for each in (*named, *in_root.paths_in(text)) if path.endswith(".py") else ():
            is_held = any(is_below(place, each) for place in roots.places) or roots.split(each)
            if not (is_held or roots.is_left_behind(each) or roots.is_excluded(each)):
                yield each, f"may be named in {path}; --include adds it"


def _text_of(path: str | Path) -> str:
    return Path(path).read_text("utf-8", "replace") if os.path.isfile(path) else ""
