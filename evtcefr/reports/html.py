"""One self-contained HTML page from a template that extends ``base.html``."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evtcefr.reports import wording
from evtcefr.terminal import printable
from evtcefr.versions import __version__


def render_page(template: str, **data: Any) -> bytes:
    """The page in UTF-8. Whatever `data` holds is shown as text, never read as markup."""
    page = _environment().get_template(template).render(data)
    return printable(page.replace("\r\n", "\n")).encode(errors="replace")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("evtcefr.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, version=__version__)
    environment.filters.update(
        number=wording.number, interval=wording.interval, counted=wording.count, thousands="{:,}".format
    )
    return environment
