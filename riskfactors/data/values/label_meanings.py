"""What the words of a level say: that it is unknown, that it is the absence of another, or that it is a grade."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

from riskfactors.data.values import vocabulary

_REMEMBERED = 4_096
_LONGEST = 200
"""Longer text is a remark, and no label."""
_NUMBERED = re.compile(r"[(\[]?(-?\d{1,9})(?:\s*[-–—.:=)\]_]\s*|\s+)([^\W\d_].*)")
_TRAILING_CODE = re.compile(r"\s*\(-?\d+\)$")
_MARKER = re.compile(r"([\w ]{2,})\+")
_ASIDE = re.compile(r"\([^()]*\)")
_UNEXPOSED = re.compile(r"(non|neg|false)$|(never|non|no) |nonsmok")
_NOT_A_STATE = re.compile(r"answer|response|data|information|record|longer|reply|result|hodgkin|small|hispanic|white")
_STEM = 4
"""So many letters make "smoked" and "smoker" one word."""


def numbered_name(label: str) -> tuple[int, str] | None:
    """The code and the name in a label such as `2 - Black`."""
    match = _NUMBERED.fullmatch(label)
    return (int(match[1]), match[2]) if match else None


def _simplified(text: str) -> str:
    text = re.sub("['’`´]", "", text.casefold())
    if not text.isascii():
        text = "".join(x for x in unicodedata.normalize("NFKD", text) if not unicodedata.combining(x))
    return " ".join(re.findall(r"[^\W_]+", text)) or text


@lru_cache(_REMEMBERED)
def words_of(label: str) -> str:
    """A label's words, without its code, letter case, accents or punctuation."""
    label = _TRAILING_CODE.sub("", label[:_LONGEST])
    return _simplified(numbered[1] if (numbered := numbered_name(label)) else label)


@cache
def _phrases(listed: str) -> frozenset[str]:
    return frozenset(_simplified(phrase.strip()) for phrase in listed.split(","))


@cache
def _yes_by_no() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for pair in vocabulary.YES_AND_NO.split(","):
        yes, no = map(_simplified, pair.strip().split("/"))
        found.setdefault(no, set()).add(yes)
    return found


def says_unknown(label: object) -> bool:
    """Whether a level stands for no answer: "Unknown", "9 - Don't know", "Refused/missing"."""
    return isinstance(label, str) and _says_unknown(label)


@lru_cache(_REMEMBERED)
def _says_unknown(label: str) -> bool:
    if label in (".", "?", "??", "???"):
        return True
    words = words_of(label).split()
    unknown, beside = _phrases(vocabulary.UNKNOWN), _phrases(vocabulary.BESIDE_UNKNOWN)
    if words[-2:] == ["status", "unknown"] or (words[:1] == ["unknown"] and words[-1] == "status"):
        return True
    start, found = 0, False
    while start < len(words):
        stop = next((at for at in range(len(words), start, -1) if " ".join(words[start:at]) in unknown), None)
        if stop is None and words[start] not in beside:
            return False
        start, found = stop or start + 1, found or stop is not None
    return found


@lru_cache(_REMEMBERED)
def says_unexposed(label: str) -> bool:
    """Whether a level says no, none or never, whatever the others are."""
    words = words_of(label)
    if words in _phrases(vocabulary.NONE):
        return True
    return bool(_UNEXPOSED.match(words)) and not _NOT_A_STATE.search(words) and not says_unknown(label)


def is_yes_and_no(yes: str, no: str) -> bool:
    return words_of(yes) in _yes_by_no().get(words_of(no), ())


@lru_cache(_REMEMBERED)
def _negated(label: str) -> frozenset[str]:
    """What a label may be the absence of: "vaccinated", for "Unvaccinated"."""
    words = words_of(label)
    rests = [words.removeprefix(no).strip() for no in _phrases(vocabulary.NEGATIONS) if words.startswith(no)]
    # One Latin letter left over is chance, as in "Nov" beside "V".
    rests = [rest for rest in rests if len(rest) > 1 or not rest.isascii()]
    return frozenset(rest for rest in rests if rest.split()[0] not in _phrases(vocabulary.NOT_EXPOSURES))


def is_negation(state: str, absence: str) -> bool:
    """Whether two levels are such as "Exposed" and "Not exposed", or "HIV+" and "HIV-"."""
    if (marker := _MARKER.fullmatch(state)) and absence in (f"{marker[1]}-", f"{marker[1]}−"):
        return True
    return words_of(state).removeprefix("with ") in _negated(absence) and not says_unknown(absence)


def absent_level(labels: Sequence[str]) -> int | None:
    """The place of the level that is plainly the absence of the others: Nein beside Ja, or Unchecked."""
    words = [words_of(label) for label in labels]
    for at, label in enumerate(labels):
        if words[at] in _phrases(vocabulary.NONE):
            return at
        # "Yes, daily" is a yes, and "Fully vaccinated" is vaccinated.
        if (yeses := _yes_by_no().get(words[at])) and any(each.partition(" ")[0] in yeses for each in words):
            return at
        if _negated(label) or (len(labels) == 2 and label.endswith(("-", "−"))):
            endings = tuple(f" {rest}" for rest in _negated(label))
            others = [i for i in range(len(labels)) if i != at]
            if any(is_negation(labels[i], label) or words[i].endswith(endings) for i in others):
                return at
    return None


@cache
def _scales(scales: tuple[str, ...]) -> dict[str, dict[int, int]]:
    """For each phrase, its grade on each scale that has it."""
    found: dict[str, dict[int, int]] = {}
    for number, scale in enumerate(scales):
        for grade, listed in enumerate(scale.split(";")):
            for phrase in _phrases(listed):
                found.setdefault(phrase, {})[number] = grade
    return found


@lru_cache(_REMEMBERED)
def _readings(label: str, scales: tuple[str, ...]) -> dict[int, tuple[int, str]]:
    """On each scale that can read a label: its grade, and what it grades ("inco", for "Low income")."""
    words, found = words_of(_ASIDE.sub("", label[:_LONGEST]).strip()).split(), dict[int, tuple[int, str]]()
    for size in range(len(words), 0, -1):
        for phrase, rest in ((words[:size], words[size:]), (words[-size:], words[:-size])):
            for scale, grade in _scales(scales).get(" ".join(phrase), {}).items():
                found.setdefault(scale, (grade, " ".join(word[:_STEM] for word in rest)))
    return found


def grades(labels: Sequence[str], scales: tuple[str, ...]) -> list[int] | None:
    """Each level's rank, if all are different grades of one thing on one of the scales."""
    readings = [{} if says_unexposed(label) else _readings(label, scales) for label in labels]
    for scale in sorted({scale for each in readings for scale in each}):
        unread = [label for label, each in zip(labels, readings) if scale not in each]
        if unread and not (len(unread) == 1 and _is_zero(unread[0], labels)):
            continue
        ranks, subjects = zip(*(each.get(scale, (-1, "")) for each in readings))
        if len(set(ranks)) == len(ranks) and len(set(subjects) - {""}) <= 1:
            return list(ranks)
    return None


def _is_zero(label: str, labels: Sequence[str]) -> bool:
    return says_unexposed(label) or absent_level(labels) == labels.index(label)
