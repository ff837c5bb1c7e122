"""Lets a result print itself, while its layout stays with the other tables."""


class Printable:
    """A result that shows as tables, in a terminal and in a notebook."""

    layout = "fits"
    """The module of `riskfactors.present.layouts` that registers this kind of result's layout."""

    def __repr__(self) -> str:
        from riskfactors.present.layouts.fits import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from riskfactors.present.layouts.fits import as_html

        return as_html(self)
