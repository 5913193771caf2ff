"""PostgreSQL values that Python's types cannot hold, such as `infinity` or `1 mon`, are kept as text."""

import json
from decimal import Decimal
from functools import partial
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types import datetime as loaders
from psycopg.types.json import set_json_loads

_LOADERS: dict[str, type[Loader]] = {
    "date": loaders.DateLoader,
    "time": loaders.TimeLoader,
    "timestamp": loaders.TimestampLoader,
    "timestamptz": loaders.TimestamptzLoader,
    "interval": loaders.IntervalLoader,
}


class _OrText(Loader):
    def __init__(self, oid: int, context: Any = None) -> None:
        super().__init__(oid, context)
        self._usual = _LOADERS[psycopg.postgres.types[oid].name](oid, context)

    def load(self, data: Buffer) -> Any:
        text = bytes(data).decode()
        # A timedelta would turn months into 30 days each.
        if "mon" in text or "year" in text:
            return text
        try:
            return self._usual.load(data)
        except psycopg.DataError:
            return text


def _exact(text: str) -> float | Decimal:
    """JSON's numbers may have more digits than a float."""
    number = float(text)
    return number if Decimal(repr(number)) == Decimal(text) else Decimal(text)


_loads = partial(json.loads, parse_float=_exact)


def keep_odd_values(connection: psycopg.Connection[Any]) -> None:
    set_json_loads(_loads, connection)
    for name in _LOADERS:
        connection.adapters.register_loader(name, _OrText)
