"""Where a bare word such as `month` is a part of a date, and not a column."""

_UNITS = "nanosecond microsecond millisecond second minute hour day week month quarter year"
_OTHERS = """
century date dayofmonth dayofweek dayofweek_iso dayofweekiso dayofyear decade dow dow_iso doy epoch epoch_microsecond
epoch_millisecond epoch_nanosecond epoch_second iso_week isoweek isowk isoww isoyear millennium timezone_hour
timezone_minute tzoffset week_iso weekday weekiso weekofyear woy yearday yearofweek yearofweekiso d dd dw dy h hh hr hrs
m mcs mi min mins mm mon mons ms msec n ns q qq qtr s sec secs ss us usec w wk ww y yr yrs yy yyyy monday tuesday
wednesday thursday friday saturday sunday
"""
_WORDS = frozenset((*_UNITS.split(), *(f"{unit}s" for unit in _UNITS.split()), *_OTHERS.split()))
_ADDING = "dateadd datediff timestampadd timestampdiff"
_FIRST = {
    "snowflake": f"{_ADDING} date_part date_trunc timeadd timediff extract",
    "redshift": f"{_ADDING} date_part datepart date_add date_diff",
    "tsql": f"{_ADDING} date_bucket datediff_big datename datepart datetrunc",
    "clickhouse": f"{_ADDING} date_add date_diff date_sub datesub timestamp_add timestamp_diff timestamp_sub",
    **dict.fromkeys(("databricks", "spark"), f"{_ADDING} date_add date_diff timediff"),
}
_LAST = {
    "snowflake": "last_day",
    "bigquery": "last_day week "
    + " ".join(f"{kind}_{verb}" for kind in ("date", "datetime", "time", "timestamp") for verb in ("diff", "trunc")),
}


def is_date_part(word: str) -> bool:
    return word in _WORDS


def takes_date_part(function: str, dialect: str, *, first: bool) -> bool:
    """Whether the server reads such a word as a part, where it is the first argument or else a later one."""
    later = _LAST.get(dialect, "").split()
    return function in (_FIRST.get(dialect, "").split() + ["week"] * ("week" in later) if first else later)
