"""Where fits' data came from, so that what is written from them can spare those data."""

from collections.abc import Iterable

from riskfactors.data.protection import Origin
from riskfactors.model.fitted import Fitted


def origin_of(fits: Iterable[Fitted]) -> Origin:
    """A loaded model has none, and nor has a table that was made in memory."""
    attributes = [fit.design.source.frame.attrs for fit in fits if fit.has_data]
    return Origin.joined(Origin(tuple(each.get("files", ())), tuple(each.get("patterns", ()))) for each in attributes)
