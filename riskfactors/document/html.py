"""Blocks as HTML, for a notebook or a report."""

import html
import re
from collections.abc import Iterable

from riskfactors.document.blocks import Block, Bullets, Code, Column, Grid, Row
from riskfactors.document.cells import Cell
from riskfactors.document.characters import visible

# Every rule is scoped and colours are inherited, so that it sits in a notebook of any theme.
STYLE = """\
.riskfactors .scroll { overflow-x: auto; }
.riskfactors table { border-collapse: collapse; font-variant-numeric: tabular-nums; table-layout: auto;
  border-top: 2px solid; border-bottom: 2px solid; margin: 0; }
.riskfactors caption { caption-side: top; text-align: left; font-weight: 600; color: inherit; padding: .5em 0; }
.riskfactors table th, .riskfactors table td { padding: .22em .6em; vertical-align: baseline; }
.riskfactors thead { border-bottom: 1px solid; }
.riskfactors table thead th { vertical-align: bottom; font-weight: 600; }
.riskfactors table th.span { text-align: center; border-bottom: 1px solid; }
.riskfactors table th.span[colspan="1"] { text-align: right; }
.riskfactors table .left { text-align: left; }
.riskfactors table .right { text-align: right; }
.riskfactors table tbody, .riskfactors .whole { white-space: nowrap; }
.riskfactors table tbody .prose { white-space: normal; min-width: 10em; overflow-wrap: anywhere; }
.riskfactors pre { white-space: pre-wrap; overflow-wrap: anywhere; }
.riskfactors table tbody th { font-weight: 400; }
.riskfactors table .heading th { font-weight: 600; }
.riskfactors table .depth-1 th { padding-left: 1.6em; font-weight: 400; }
.riskfactors table .depth-2 th { padding-left: 2.6em; }
.riskfactors .footnote { font-size: .85em; margin: .35em 0 0; }
.riskfactors .table { margin: 1em 0; }
"""
_LONGEST_UNWRAPPED = 18
_INTERVAL = re.compile(r"((?:\d[\d.,]{0,12} \((?:\d\d% CI )?)?\d[\d.,]{0,12}[–-]>?[\d∞][\d.,]{0,12}\)?)")
_BRACKET = re.compile(r"(\([^()]{1,16}\))")


def escaped(text: str) -> str:
    """Text that stays text."""
    return html.escape(visible(text))


def _prose(text: str, unbroken: re.Pattern[str] = _INTERVAL) -> str:
    """Running text, which may wrap anywhere but inside the pieces that `unbroken` finds."""
    pieces = map(escaped, unbroken.split(text))
    return "".join(f'<span class="whole">{piece}</span>' if index % 2 else piece for index, piece in enumerate(pieces))


def to_html(blocks: Iterable[Block]) -> str:
    """A fragment that carries its own style."""
    body = "\n".join(map(block_html, blocks))
    return f'<div class="riskfactors tex2jax_ignore mathjax_ignore">\n<style>\n{STYLE}</style>\n{body}\n</div>'


def block_html(block: Block) -> str:
    """One block, to be placed inside an element of class `riskfactors`."""
    if isinstance(block, Grid):
        return table_html(block)
    if isinstance(block, Bullets):
        items = "<ul>\n" + "".join(f"<li>{_prose(item)}</li>\n" for item in block.items) + "</ul>"
        if block.title:
            return f'<div class="notes" role="note"><p><strong>{escaped(block.title)}</strong></p>{items}</div>'
        return items
    if isinstance(block, Code):
        return "<pre><code>" + "\n".join(map(escaped, block.lines)) + "</code></pre>"
    return f"<p><strong>{escaped(block.text)}</strong></p>" if block.strong else f"<p>{_prose(block.text)}</p>"


def table_html(table: Grid, scrolls: bool = True) -> str:
    """One that scrolls can be reached by the keyboard."""
    spans = "".join(
        f'<th scope="col" colspan="{covered}" class="span">{escaped(text)}</th>'
        if text
        else f'<td colspan="{covered}"></td>'
        for text, covered in table.spans
    )
    headers = "".join(f'<th scope="col" class="{c.align}">{_prose(c.header, _BRACKET)}</th>' for c in table.columns)
    return "\n".join(
        [
            '<div class="table">' + ('<div class="scroll" tabindex="0">' if scrolls else "<div>") + "<table>",
            f"<caption>{escaped(table.caption)}</caption>",
            "<thead>" + "".join(f"<tr>{cells}</tr>" for cells in (spans, headers) if cells) + "</thead>",
            "<tbody>",
            *(_row(row, table) for row in table.rows),
            "</tbody></table></div>",
            *(f'<p class="footnote">{_prose(note)}</p>' for note in table.footnotes),
            "</div>",
        ]
    )


def _row(row: Row, table: Grid) -> str:
    name, *rest = map(_cell, row.cells, table.columns)
    cells = "".join(f"<td {cell}</td>" for cell in rest)
    return f'<tr class="{row.kind} depth-{row.depth}"><th scope="row" {name}</th>{cells}</tr>'


def _cell(cell: Cell, column: Column) -> str:
    """A cell's class and content. Numbers and short labels stay on one line."""
    text = str(cell)
    if column.holds_whole(cell) or len(text) <= _LONGEST_UNWRAPPED:
        return f'class="{column.align}">{escaped(text)}'
    return f'class="{column.align} prose">{_prose(text)}'
