"""Whom a product is for. Shops store it as F, Women, Ladies and so on, and people ask in any of these."""

from agent.products.fields import Field

WOMEN = ("women", "womens", "women's", "woman", "woman's", "female", "ladies", "ladies'", "f", "w")
MEN = ("men", "mens", "men's", "man", "man's", "male", "m")


def stored_as(audience: tuple[str, ...], field: Field) -> list[str]:
    """A single letter is a gender only in a column that says so."""
    plainly = field.is_named("gender", "sex")
    return [value for value in field.values if value.lower() in audience and (plainly or len(value) > 1)]


def audience_in(field: Field, typed: str) -> list[str] | None:
    """Each stored spelling of the audience that was typed. None if the word or the field is about something else."""
    said = typed.lower().replace("’", "'")
    audience = next((each for each in (WOMEN, MEN) if said in each), None)
    return stored_as(audience, field) if audience and stored_as(WOMEN + MEN, field) else None
