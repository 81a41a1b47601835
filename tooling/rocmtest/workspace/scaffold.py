"""Writes a new project from tooling/template."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from rocmtest.files import files_under
from rocmtest.workspace import sources
from rocmtest.workspace.project import MARKER, Project, ProjectError, check_path, fault_in_name

#: Hidden files are not shipped, so the template has these without their dots.
_HIDDEN = ("github", "gitignore")


def new_project(root: Path, name: str | None) -> Project:
    """Checks the folder and the name of a new project, without writing anything."""
    if os.path.lexists(root / MARKER):
        raise ProjectError(f"{root} is a project already, so nothing was written")
    check_path(root)
    name = name_from(root.name) if name is None else name
    if fault := fault_in_name(name):
        raise ProjectError(f"{fault}; choose another name with --name")
    return Project(root, name)


def write_project(project: Project) -> Iterator[tuple[Path, bool]]:
    """Yields each file, and whether it was written. An existing file is not changed."""
    texts = template_for(project.name)
    for folder in sorted({parent for name in texts for parent in (project.root / name).parents}):
        if os.path.lexists(folder) and not folder.is_dir():
            raise ProjectError(f"{folder} exists and is not a folder, so nothing was written")
    for name, text in texts.items():
        path = project.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            yield name, False
        else:
            yield name, True
    project.save()  # This is last, so that an interrupted init can be run again.
    yield Path(MARKER), True


def template_for(project_name: str) -> dict[Path, str]:
    files = {
        Path(f".{name}") if name.parts[0] in _HIDDEN else name: path
        for name, path in files_under(sources.TEMPLATE).items()
    }
    files |= {"tests" / name: sources.ROOT / "suites" / name for name in sources.anchors()}
    return {
        name: files[name].read_text(encoding="utf-8").replace("@NAME@", project_name)
        for name in sorted(files)
    }


def name_from(folder_name: str) -> str:
    letters = (
        c
        for c in unicodedata.normalize("NFKD", folder_name.replace("ß", "ss"))
        if not unicodedata.combining(c)
    )
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", "".join(letters))[:100].strip("_.-") or folder_name
