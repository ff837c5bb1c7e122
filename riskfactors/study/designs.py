"""The designs that a study may declare. A design sets the nouns, the effect's name and what is refused."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StudyDesign:
    name: str
    samples_on_outcome: bool
    """Cases and controls were chosen separately, so the share of cases is no risk."""


DESIGNS = {
    design.name: design
    for design in (
        StudyDesign("case-control", samples_on_outcome=True),
        StudyDesign("nested case-control", samples_on_outcome=True),
        StudyDesign("case-crossover", samples_on_outcome=True),
        StudyDesign("test-negative", samples_on_outcome=True),
        StudyDesign("cohort", samples_on_outcome=False),
        StudyDesign("cross-sectional", samples_on_outcome=False),
    )
}
