"""A document as one HTML file that needs no network and no script."""

import base64

from riskfactors.reporting.document import Document, Figure
from riskfactors.tables.characters import visible
from riskfactors.tables.markup import STYLE, block_html


def render(document: Document) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("riskfactors.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(markup=block_html, visible=visible, source=_source)
    environment.tests["figure"] = lambda block: isinstance(block, Figure)
    return environment.get_template("report.html").render(document=document, table_style=STYLE).encode()


def _source(figure: Figure, narrow: bool = False) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figure.image("svg", narrow)).decode()
