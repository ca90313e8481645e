"""One self-contained HTML page from a template that extends ``base.html``."""

import base64
import hashlib
import html
from functools import cache
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evtcefr.reports import wording
from evtcefr.terminal import printable
from evtcefr.versions import __version__

_SCRIPT = (resources.files("evtcefr.reports") / "templates/search.js").read_text(encoding="utf-8")
SCRIPT_HASH = "sha256-" + base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
"""The one script that a report may run, as a content security policy names it."""


def render_page(template: str, **data: Any) -> bytes:
    """The page in UTF-8. Whatever `data` holds is shown as text, never read as markup."""
    page = _environment().get_template(template).render(data)
    if 'class="scroll searched"' in page:
        page = page.replace("</body>", f"<script>{_SCRIPT}</script>\n</body>")
    return printable(page.replace("\r\n", "\n")).encode(errors="replace")


def in_a_frame(page: bytes) -> str:
    """A page as a notebook shows it. The frame keeps the two pages' styles apart."""
    style = "width: 100%; height: 40rem; border: 0"
    return (
        f'<iframe title="Report" sandbox="allow-scripts" style="{style}" '
        f'srcdoc="{html.escape(page.decode())}"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("evtcefr.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, version=__version__, script_hash=SCRIPT_HASH)
    environment.filters.update(thousands="{:,}".format)
    return environment
