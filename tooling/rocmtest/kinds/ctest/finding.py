"""Looks for a test's program where ctest would."""

import os
import shutil

from rocmtest.process.conventions import WINDOWS

#: ctest tries these folders when no configuration is named.
_CONFIGS = ("Release", "Debug", "MinSizeRel", "RelWithDebInfo", "Deployment", "Development")


def program_for(word: str, cwd: str, config: str, search_path: str | None) -> str | None:
    folder, name = os.path.split(word)
    for start in dict.fromkeys([folder, folder.removeprefix("/")]):
        places = [
            start,
            *(os.path.join(start, each) for each in ([config] if config else _CONFIGS)),
        ]
        places += [f"{config}/{start}"] if config else []
        for path in (os.path.join(cwd, place, name) for place in places):
            for file in (path, f"{path}.exe") if WINDOWS else (path,):
                if os.path.isfile(file):
                    return os.path.normpath(file)
    return None if folder else shutil.which(name, path=search_path)
