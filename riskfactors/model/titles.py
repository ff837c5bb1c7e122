"""A model's title as it stands in mid-sentence."""

_EPONYMS = ("Poisson",)


def title_in_a_sentence(title: str) -> str:
    """`logistic regression`, but `Poisson regression`. It is for our own titles, and never for a user's label."""
    return title if title.startswith(_EPONYMS) else title[:1].lower() + title[1:]
