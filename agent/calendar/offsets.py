"""How far apart two zones' clocks have been, for engines that know no zone by name."""

from bisect import bisect_left
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

_FIRST_YEAR, _YEARS_AHEAD = 1996, 10
_STRIDE = timedelta(days=14)
_STEP = timedelta(minutes=15)


@lru_cache(maxsize=256)
def offsets(source: tzinfo, target: tzinfo) -> tuple[tuple[datetime, int], ...]:
    """From each time on the source's clock, the minutes by which the target's is ahead. The latest comes first."""

    def ahead(moment: datetime) -> int:
        there = moment.replace(tzinfo=source).astimezone(target).replace(tzinfo=None)
        return (there - moment) // timedelta(minutes=1)

    def next_change(after: datetime, was: int) -> datetime:
        steps = bisect_left(range(_STRIDE // _STEP), True, key=lambda step: ahead(after + step * _STEP) != was)
        return after + steps * _STEP

    moment, last_year = datetime(_FIRST_YEAR, 1, 1), datetime.now().year + _YEARS_AHEAD
    found = [(datetime.min, ahead(moment))]
    while moment.year <= last_year:
        if ahead(moment + _STRIDE) == found[-1][1]:
            moment += _STRIDE
        else:
            moment = next_change(moment, found[-1][1])
            found.append((moment, ahead(moment)))
    return tuple(reversed(found))
