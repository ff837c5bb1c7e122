"""The bundled datasets, listed and described."""

from collections.abc import Iterable

from riskfactors.data.bundled import Codebook
from riskfactors.document.table import Block, Bullets, Column, Paragraph, Row, Table


def datasets_table(books: Iterable[Codebook]) -> Table:
    columns = tuple(Column(header, "left") for header in ("Name", "Study", "Design"))
    return Table("Bundled datasets", columns, tuple(Row((book.name, book.title, book.design)) for book in books))


def codebook_blocks(book: Codebook) -> list[Block]:
    columns = tuple(Column(header, "left") for header in ("Column", "Label", "Coding"))
    rows = tuple(Row((name, column.label, column.description)) for name, column in book.columns.items())
    options = "".join(f", {name}={value!r}" for name, value in book.options.items())
    data = f'"{book.name}"'
    if book.survey:
        data = f"rf.Study({data}{''.join(f', {name}={value!r}' for name, value in book.survey.items())})"
    return [
        Bullets((f"Design: {book.design}", f"Source: {book.credit}"), f"{book.name}: {book.title}"),
        Table("Columns", columns, rows),
        Paragraph(f'Example: rf.fit("{book.formula}", {data}{options})'),
    ]
