"""Loads the templates, styles and scripts that the run's report and the trend page share."""

import base64
import hashlib
from pathlib import Path

from markupsafe import Markup

TEMPLATES = Path(__file__).with_name("templates")


def inline(*names: str) -> Markup:
    """Joins our own files into the content of a <style> or a <script>."""
    return Markup("".join((TEMPLATES / name).read_text("utf-8") for name in names))


def content_policy(script: str) -> str:
    """Returns a policy under which a page loads nothing, and runs only this script."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
