"""Reads the manual's pages and their code blocks."""

import re

from support import REPOSITORY


def page(name):
    (path,) = (REPOSITORY / "docs").rglob(name)
    return path.read_text()


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
