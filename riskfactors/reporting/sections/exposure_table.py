"""Table 2 of a paper that plans its models: each exposure alone under each of them."""

from riskfactors.analysis.paper.exposure_table import tabulate_exposures
from riskfactors.present.layouts import exposure_table as layout
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Method, Parts


def exposure_table(context: Context) -> Parts:
    paper, names = context.paper, context.names
    result = tabulate_exposures(
        context.fit,
        context.exposures,
        paper.adjust,
        per=context.per,
        scores=paper.scores,
        alpha=context.alpha,
        interval=context.interval,
    )
    yield from map(Method, [*layout.cut_points(result, names), *layout.spreads(result)])
    yield from map(Method, layout.trend_tests(result, names))
    yield layout.exposures_table(result, names)
