"""The table of the variation between centres."""

from riskfactors.document import numbers
from riskfactors.document.cells import EstimateCell, SignedCell
from riskfactors.document.printing import blocks
from riskfactors.document.table import Block, Column, Row, Table
from riskfactors.messages.parts import Message
from riskfactors.model.centres.random_intercept import RandomIntercept


@blocks.register
def _random_blocks(random: RandomIntercept) -> list[Block]:
    return [variation_table(random, random.column)]


def variation_table(random: RandomIntercept, name: str, alpha: float = 0.05) -> Table:
    """`name` is what the reader calls the centres' column."""
    rows, counts = [], (random.people,)
    for measure, estimate in random.estimates(alpha).items():
        if measure == "sd":
            rows.append(Row(("Standard deviation of the intercepts", EstimateCell(estimate, rests_on=counts))))
        elif measure == "icc":
            rows.append(Row(("Intraclass correlation, %", SignedCell(estimate, rests_on=counts, as_percent=True))))
        else:
            rows.append(Row((f"Median {random.scale.name}", EstimateCell(estimate, rests_on=counts))))
    footnotes: list[str] = [
        Message(
            "CI, profile-likelihood confidence interval. There were {}. The likelihood-ratio test of no variation, "
            "allowing for the boundary at zero, gave {}.",
            numbers.counted_people(random.centres, "group"),
            numbers.stated_p(random.test.p_value),
        )
    ]
    if random.scale.is_ratio:
        footnotes.append(
            f"The median {random.scale.name} compares like people in two groups taken at random, the higher with the "
            "lower."
        )
    columns = (Column("Measure", "left"), Column(f"Estimate ({numbers.confidence(alpha)} CI)"))
    return Table(Message("Variation by {}", name), columns, tuple(rows), tuple(footnotes))
