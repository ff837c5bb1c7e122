"""The DataFrames that users get, which carry what must be said of them."""

import html
from collections.abc import Iterable

import pandas as pd


class DataFrame(pd.DataFrame):
    """A DataFrame that shows its `attrs["notes"]` in a notebook. What is made from it is a plain DataFrame."""

    def _repr_html_(self) -> str | None:
        table, notes = super()._repr_html_(), self.attrs.get("notes")  # type: ignore[misc]
        if table is None or not notes:
            return table
        items = "".join(f"<li>{html.escape(str(note))}</li>" for note in notes)
        return f'{table}<div class="tex2jax_ignore mathjax_ignore" role="note"><b>Notes</b><ul>{items}</ul></div>'


def with_notes(frame: pd.DataFrame, notes: Iterable[object]) -> pd.DataFrame:
    noted = DataFrame(frame)
    noted.attrs = frame.attrs | {"notes": list(notes)}
    return noted
