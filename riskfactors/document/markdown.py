"""A document as GitHub's Markdown, with its figures in a folder beside it."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from riskfactors.document.blocks import Block, Bullets, Code, Grid, Row
from riskfactors.document.characters import visible
from riskfactors.document.parts import SUPPLEMENT, Document, Figure
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.output import require_writable, unwinding_on_termination, write_whole

# Only what could be read as markup is escaped, so that `<0.001`, `birth_weight` and `y ~ a * b` stay as they are.
_MARKUP = re.compile(
    r"""[\\`|$]
    | (?<![ ])[*~] | [*~](?![ ])        # emphasis cannot open or close between spaces
    | (?<![^\W_])_ | _(?![^\W_])        # nor can an underscore inside a word
    | <(?=[A-Za-z/!?]|[^\s<>]*>)        # tags and automatic links
    | &(?=\#?\w+;)                      # entities
    | (?<=\])\(                         # links and images
    | (?<![^ ])\#(?=\#*$)               # the closing marks of a heading
    """,
    re.VERBOSE,
)
_OPENS_A_BLOCK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#>\[]|[-+](?:[- ]|$)))")
_FIGURE_NAME = re.compile(r"figure-\d+-[0-9a-f]{10}\.svg")


def write(document: Document, path: Path) -> None:
    """A figure is named after its content, so the old report keeps its own until the new one has replaced it.

    Nobody may read the figures who may not read the report.
    """
    require_writable(path)
    target = Path(os.path.expanduser(path))
    folder = target.with_name(f"{target.stem}_figures")
    figures: dict[str, bytes] = {}
    text = "\n\n".join(filter(None, _parts(document, folder.name, figures))) + "\n"
    try:
        with unwinding_on_termination(), contextlib.ExitStack() as undo:
            superseded = [file for file in _figures_of(target, folder) if file.name not in figures]
            if figures and not folder.is_dir():
                folder.mkdir()
                undo.callback(folder.rmdir)
            for name, image in figures.items():
                figure = folder / name
                if not figure.exists():
                    figure.unlink(missing_ok=True)  # a broken link could lead anywhere
                    undo.callback(figure.unlink, missing_ok=True)
                    write_whole(figure, image, like=target)
                elif target.exists() and not figure.is_symlink():
                    _restrict(figure, target)
            write_whole(path, text.encode())
            undo.pop_all()
    except OSError as error:
        raise RiskFactorsError(
            f"Cannot write '{path}' with its figures in '{folder.name}': {error.strerror}. "
            "Check that the report's folder exists and may be written to, and that no file has the figures' name."
        ) from error
    for file in superseded:
        with contextlib.suppress(OSError):  # the report is whole, and a figure left over does it no harm
            file.unlink()


def _restrict(figure: Path, report: Path) -> None:
    mode = stat.S_IMODE(figure.stat().st_mode)
    if mode & ~report.stat().st_mode:
        figure.chmod(mode & report.stat().st_mode)


def _figures_of(report: Path, folder: Path) -> list[Path]:
    """The figures that an earlier run wrote for this report, and that nobody has edited since."""
    if not (report.is_file() and folder.is_dir()):
        return []
    linked = {folder / name for name in _FIGURE_NAME.findall(report.read_text("utf-8", "replace"))}
    return [file for file in linked if file.is_file() and file.stem.endswith(_digest(file.read_bytes()))]


def _digest(image: bytes) -> str:
    return hashlib.sha256(image).hexdigest()[:10]


def _parts(document: Document, folder: str, figures: dict[str, bytes]) -> Iterator[str]:
    """The text, a block at a time. Each figure's file is added to `figures`."""
    yield document.title and f"# {_inline(document.title)}"
    yield _line(document.subtitle)
    for section in document.sections:
        if section is document.supplement_opener:
            yield f"# {SUPPLEMENT}"
        yield section.title and f"## {_inline(section.title)}"
        for block in section.blocks:
            if isinstance(block, Figure):
                image = block.image("svg")
                name = f"figure-{len(figures) + 1}-{_digest(image)}.svg"
                figures[name] = image
                alt = re.sub(r"[\[\]]", r"\\\g<0>", _escaped(block.alt))
                yield f"![{alt}]({quote(folder, errors='surrogateescape')}/{name})"
                yield _line(block.caption)
                if block.table:
                    yield from ("<details><summary>As a table</summary>", _grid(block.table), "</details>")
            else:
                yield from _block(block)
    yield document.footer and f"---\n\n{_line(document.footer)}"


def _block(block: Block) -> list[str]:
    if isinstance(block, Grid):
        return [_strong(block.caption), _grid(block), *map(_line, block.footnotes)]
    if isinstance(block, Bullets):
        items = [f"- {_line(item)}" for item in block.items]
        if block.title:
            items = [f"> {line}".rstrip() for line in (_strong(block.title), "", *items)]
        return ["\n".join(items)]
    if isinstance(block, Code):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return ["\n".join([fence, *block.lines, fence])]
    return [_strong(block.text) if block.strong else _line(block.text)]


def _grid(table: Grid) -> str:
    def ruled(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    head = ruled(_inline(column.full_header) for column in table.columns)
    alignment = ruled(":--" if column.align == "left" else "--:" for column in table.columns)
    return "\n".join([head, alignment, *(ruled([_name(row), *map(_inline, row.texts[1:])]) for row in table.rows)])


def _name(row: Row) -> str:
    return "&emsp;" * row.depth + (_strong if row.is_strong else _inline)(row.texts[0])


def _inline(text: str) -> str:
    # GitHub finds mathematics between two dollar signs even when they are escaped; its manual advises a span.
    return _escaped(text).replace(r"\$", r"<span>\$</span>") if text.count("$") > 1 else _escaped(text)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text).strip())


def _line(text: str) -> str:
    """Text that begins a line, where `#`, `-` or `1.` would start a heading or a list."""
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", _inline(text))


def _strong(text: str) -> str:
    return f"**{inner}**" if (inner := _inline(text)) else ""
