"""A document as one HTML file that needs no network and no script."""

import base64
from pathlib import Path

from riskfactors.document.blocks import Grid
from riskfactors.document.characters import visible
from riskfactors.document.column_widths import least_width
from riskfactors.document.html import STYLE, block_html, table_html
from riskfactors.document.parts import SUPPLEMENT, Document, Figure
from riskfactors.output import write_whole


def write(document: Document, path: Path) -> None:
    """Each figure is an image of its own inside the page, so the ids in one cannot clash with another's."""
    write_whole(path, render(document))


def render(document: Document) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("riskfactors.document"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(markup=block_html, visible=visible, source=_source, least_width=least_width)
    environment.filters["spoken"] = lambda table: table_html(table, scrolls=False)
    environment.tests["figure"] = lambda block: isinstance(block, Figure)
    environment.tests["table"] = lambda block: isinstance(block, Grid)
    template = environment.get_template("report.html")
    return template.render(document=document, table_style=STYLE, supplement=SUPPLEMENT).encode()


def _source(figure: Figure, narrow: bool = False) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figure.image("svg", narrow)).decode()
