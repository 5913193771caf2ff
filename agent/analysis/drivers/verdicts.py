"""What code concludes, in words that hold no figure and no stored value, so that a model may be shown them."""

from collections.abc import Iterator

from agent.analysis.drivers.explanation import Driver, Explanation
from agent.calendar.wording import moment_name
from agent.text.lists import listed

_MAX_NAMED = 12
_OVERLAPS = {
    "narrower": "This is the part of the first driver that holds most of its change, so their shares overlap.",
    "wider": "This holds the first driver, and its other rows may have moved too, so their shares overlap.",
    "rival": "This is another way to describe much the same rows as the first driver, so their shares overlap.",
}


def on_reality(found: Explanation) -> str:
    """Empty for two groups, and where there was nothing to compare."""
    reality = found.reality
    if found.timing is None or not found.has_rows or found.before == found.after:
        return ""
    earlier = f"the {reality.comparisons} such changes before it"
    return {
        "unusual": f"The change is unusual beside {earlier}.",
        "usual": f"The change as a whole is within the usual range of {earlier}.",
        "seasonal": "It moved much the same way a year ago, though one year is too little to be sure of a season.",
        "unknown": "There is too little history to tell whether a change of this size is unusual.",
    }[reality.verdict]


def on_search(found: Explanation) -> str:
    """Empty if there are drivers."""
    if found.drivers or not found.has_rows:
        return ""
    if not found.searched:
        return "There is no dimension to slice it by."
    what = "change" if found.timing else "gap"
    searched = listed(found.searched, "or", _MAX_NAMED)
    if found.large:
        return f"No slice by {searched} stands out from noise, though a single mover holds much of the {what}."
    return f"No slice by {searched} stands out from noise."


def on_driver(driver: Driver, found: Explanation) -> Iterator[str]:
    if driver.relation:
        yield _OVERLAPS[driver.relation]
    if driver.appeared or driver.vanished:
        if found.timing:
            yield "It had no rows in the earlier period." if driver.appeared else "It has no rows in the later period."
            if driver.vanished and not driver.is_entity:
                yield "Either it has stopped, or its data has stopped loading."
        else:
            yield "Only the group has such rows." if driver.appeared else "The group has no such rows."
    elif how := _how(driver):
        yield how
    if (driver.share or 0) < 0:
        yield "It pulled against the change of the whole."
    if driver.since:
        yield f"It parted from the rest around {moment_name(driver.since)}."
    if driver.seasonal:
        yield "It did much the same a year ago, though one year is too little to be sure of a season."


def _how(driver: Driver) -> str:
    parts = driver.parts
    if not any(parts.values()):
        return ""
    return {
        "count": "It is mainly the number of rows that differs, and not their size.",
        "size": "It is mainly the size of the rows that differs, and not their number.",
        "mix": "It is mainly mix: its weight in the whole differs, more than its own figure does.",
        "rate": "It is mainly rate: its own figure differs, more than its weight in the whole does.",
        "": "Both mix and rate play a part." if "mix" in parts else "Both the number and the size of the rows differ.",
    }[driver.mainly]
