"""The designs that a study may declare. A design sets the nouns, the effect's name and what is refused."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StudyDesign:
    name: str
    samples_on_outcome: bool
    """Cases and controls were chosen separately, so the share of cases is no risk."""
    case: str = "case"
    control: str = "control"
    """What a row with the outcome is called, and one without. Each takes an s in the plural."""
    unit: tuple[str, str] | None = None
    """What a row is, as one and as many, if it is not a person."""
    needs_sets: bool = False
    is_within_person: bool = False
    """Times are compared and not people, so counts of events in them give rate ratios though all were cases."""
    needs_counts: bool = False
    measures_prevalence: bool = False
    """The outcome is had at one time, rather than got over a period."""


UNDECLARED = StudyDesign("", samples_on_outcome=False)
"""For its nouns alone."""

DESIGNS = {
    design.name: design
    for design in (
        StudyDesign("case-control", samples_on_outcome=True),
        StudyDesign("nested case-control", samples_on_outcome=True),
        StudyDesign(
            "case-crossover",
            samples_on_outcome=True,
            case="case period",
            control="referent period",
            unit=("period", "periods"),
            needs_sets=True,
            is_within_person=True,
        ),
        StudyDesign(
            "self-controlled case series",
            samples_on_outcome=True,
            needs_sets=True,
            is_within_person=True,
            needs_counts=True,
        ),
        StudyDesign(
            "test-negative", samples_on_outcome=True, case="test-positive case", control="test-negative control"
        ),
        StudyDesign("cohort", samples_on_outcome=False, control="non-case"),
        StudyDesign("cross-sectional", samples_on_outcome=False, control="non-case", measures_prevalence=True),
    )
}
