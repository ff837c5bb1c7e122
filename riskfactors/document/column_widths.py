"""How much room a table's columns need, in ems of a serif face such as Times, and how a page's width is shared."""

from dataclasses import dataclass
from functools import cache

from riskfactors.document.blocks import Grid
from riskfactors.document.characters import visible, width

PADDING = 0.45
INDENT = 1.0
_BOLD = 1.08
_SPARE = 0.3
_LONGEST_WORD = 11.0
_COMFORTABLE = 11.0
_LONGEST_LINE = 26.0


@dataclass(frozen=True)
class Need:
    """A column's width at which no number or word is broken, and at which nothing wraps."""

    least: float
    most: float


def needs(table: Grid) -> list[Need]:
    """Each column's need. Numbers stay on one line; headers and text may wrap."""
    found = []
    for index, column in enumerate(table.columns):
        least, most = _longest_word(column.header) * _BOLD, _ems(column.header) * _BOLD
        for row in table.rows:
            cell = str(row.cells[index])
            indent, weight = (row.depth * INDENT, _BOLD if row.is_strong else 1) if index == 0 else (0, 1)
            whole = _ems(cell) * weight
            wrapped = max(_longest_word(cell) * weight, min(whole, _COMFORTABLE))
            least = max(least, indent + (whole if index and column.holds_whole(row.cells[index]) else wrapped))
            most = max(most, indent + whole)
        if column.span:
            sharing = sum(other.span == column.span for other in table.columns)
            least = max(least, _longest_word(column.span) * _BOLD / sharing)
        margin = 2 * PADDING + _SPARE
        found.append(Need(least + margin, max(least, min(most, _LONGEST_LINE)) + margin))
    return found


def least_width(table: Grid) -> float:
    """The narrowest that the whole table can be."""
    return sum(need.least for need in needs(table))


def shared(wanted: list[Need], room: float) -> list[float]:
    """Widths that fill the room: what is spare goes first to the columns that would wrap, then to all alike."""
    least, most = sum(need.least for need in wanted), sum(need.most for need in wanted)
    if least >= room:
        return [need.least * room / least for need in wanted]
    if most <= room:
        return [need.most + (room - most) / len(wanted) for need in wanted]
    return [need.least + (need.most - need.least) * (room - least) / (most - least) for need in wanted]


def header_lines(header: str, room: float) -> list[str]:
    """A header too long for its column breaks before its bracket, and not inside `(95% CI)`."""
    name, space, bracket = header.rpartition(" (")
    fits = _ems(header) * _BOLD + 2 * PADDING <= room
    return [header] if fits or not space else [f"{name} ", f"({bracket}"]


def _longest_word(text: str) -> float:
    return min(max(map(_ems, text.split()), default=0.0), _LONGEST_WORD)


def _ems(text: str) -> float:
    return sum(map(_character_ems, visible(text)))


@cache
def _character_ems(character: str) -> float:
    for ems, characters in ((0.28, " .,:;'/ijlt"), (0.34, "()[]-frI"), (0.57, "<>=+−×≤≥"), (0.9, "%@∞—mwMW")):
        if character in characters:
            return ems
    return 0.72 if character.isupper() else 0.5 * width(character)
