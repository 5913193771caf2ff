"""Lengths of time. The sign stands for the whole, where Python's own text for -6 minutes is "-1 day, 23:54:00"."""

from datetime import timedelta

_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_MICROSECOND = timedelta(microseconds=1)


def in_words(length: timedelta) -> str:
    """Such as "-6 minutes" or "1 day 2 hours". From a minute up, it is rounded to the second."""
    sign, seconds, fraction = _split(length)
    if seconds < 60:
        return f"{sign}{seconds}{fraction} second{'' if (seconds, fraction) == (1, '') else 's'}"
    seconds += fraction >= ".5"
    parts = []
    for unit, size in _UNITS.items():
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count:,} {unit}{'s' * (count > 1)}")
    return sign + " ".join(parts)


def as_clock(length: timedelta) -> str:
    """Hours, minutes and seconds, as spreadsheets write a duration: "26:00:00"."""
    sign, seconds, fraction = _split(length)
    return f"{sign}{seconds // 3_600}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def as_iso(length: timedelta) -> str:
    sign, seconds, fraction = _split(length)
    return f"{sign}PT{seconds}{fraction}S"


def _split(length: timedelta) -> tuple[str, int, str]:
    """The sign, the whole seconds, and any decimals with their point."""
    seconds, microseconds = divmod(abs(length // _MICROSECOND), 10**6)
    return "-" * (length < timedelta()), seconds, f".{microseconds:06}".rstrip(".0")
