"""Many numbered names in few characters, as in `sales_{2019..2023,2025}`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date

_NUMBER = re.compile(r"(\d+)", re.ASCII)
_MIN_RUN = 3
_MAX_RUNS = 40


def abridged(names: Sequence[str], *, whole: bool = False) -> str:
    """Unless `whole`, a long and irregular series is given by its ends."""
    pieces = [_NUMBER.split(name) for name in names]
    places = range(1, max(map(len, pieces)), 2)
    return min((", ".join(_varying(pieces, place, whole)) for place in places), key=len, default=", ".join(names))


def _varying(names: Sequence[list[str]], place: int, whole: bool) -> Iterator[str]:
    """With braces around the number at one place."""
    series: dict[tuple[str, str], list[str]] = defaultdict(list)
    for pieces in names:
        if place < len(pieces):
            series["".join(pieces[:place]), "".join(pieces[place + 1 :])].append(pieces[place])
        else:
            yield "".join(pieces)
    for (before, after), numbers in series.items():
        numbers.sort(key=int)
        runs = list(_runs(numbers))
        if len(runs) > _MAX_RUNS and not whole:
            runs = [f"{numbers[0]}..{numbers[-1]} with gaps"]
        yield f"{before}{numbers[0]}{after}" if len(numbers) == 1 else f"{before}{{{','.join(runs)}}}{after}"


def _runs(numbers: Sequence[str]) -> Iterator[str]:
    places, unit = _counted(numbers)
    start = 0
    while start < len(numbers):
        end = start + 1
        step = places[end] - places[start] if end < len(numbers) else 0
        width = len(numbers[start])
        while end < len(numbers) and places[end] - places[end - 1] == step > 0:
            if numbers[end] != numbers[end].lstrip("0").zfill(width):
                break
            end += 1
        if end - start < _MIN_RUN + (step > 1):
            end = start + 1
            yield numbers[start]
        else:
            pace = f" every {step} {unit}s" if step > 1 else f" every {unit}"
            yield f"{numbers[start]}..{numbers[end - 1]}{pace if unit else f' by {step}' * (step > 1)}"
        start = end


def _counted(numbers: Sequence[str]) -> tuple[list[int], str]:
    """Each as a count of days or months if all are such, so that 20201231 is next to 20210101."""
    for unit, width, count in _CALENDAR:
        if all(len(number) == width and number[:2] in ("19", "20") for number in numbers):
            try:
                return [count(date.fromisoformat(number.ljust(7, "0").ljust(8, "1"))) for number in numbers], unit
            except ValueError:
                break
    return list(map(int, numbers)), ""


_CALENDAR: tuple[tuple[str, int, Callable[[date], int]], ...] = (
    ("day", 8, date.toordinal),
    ("month", 6, lambda day: 12 * day.year + day.month),
)
