"""The variation between centres."""

from riskfactors.present.layouts.random_intercepts import variation_table
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Method, Parts


def variation(context: Context) -> Parts:
    if (random := context.fit.random) is None:
        return
    name = context.names.prose(random.column)
    yield variation_table(random, name, context.alpha)
    yield Method(
        f"Variation by {name} was tested by likelihood ratio, against an equal mixture of chi-square distributions "
        "with 0 and 1 degrees of freedom (Self and Liang 1987), and its intervals were by profile likelihood."
    )
    if random.scale.is_ratio:
        yield Method(f"It was expressed as the median {random.scale.name} (Larsen and Merlo 2005).")
    if context.fit.options.family == "binomial":
        yield Method("The intraclass correlation was that of the latent liability.")
