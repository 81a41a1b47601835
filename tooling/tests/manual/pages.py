"""Reads the manual's pages and their code blocks."""

import re

from support import REPOSITORY


def page(name):
    return (REPOSITORY / "docs" / name).read_text()


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
