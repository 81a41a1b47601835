"""What the run report and the trend page share: templates, and the styles and scripts in them."""

import base64
import hashlib
from pathlib import Path

from markupsafe import Markup

TEMPLATES = Path(__file__).with_name("templates")


def inline(*names: str) -> Markup:
    """Our own files, for a <style> or a <script>."""
    return Markup("".join((TEMPLATES / name).read_text("utf-8") for name in names))


def content_policy(script: str) -> str:
    """The page loads nothing, and runs no script but this one."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
