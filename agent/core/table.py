"""A query's result, with values that survive storage exactly."""

import base64
import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeAlias
from uuid import UUID

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from agent.core.values import Value

Cell: TypeAlias = (
    bool
    | int
    | float
    | Decimal
    | str
    | bytes
    | datetime
    | date
    | time
    | timedelta
    | UUID
    | list[Any]
    | dict[str, Any]
    | None
)
Row: TypeAlias = tuple[Cell, ...]
Format: TypeAlias = Literal["plain", "money", "percent", "fraction", "identifier", "date"]
"""How a column is shown. `percent` holds 15 for 15%, and `fraction` holds 0.15."""

_DECODERS: dict[str, Callable[[Any], Cell]] = {
    "decimal": Decimal,
    "float": float,
    "bytes": base64.b64decode,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "interval": lambda microseconds: timedelta(microseconds=microseconds),
    "uuid": UUID,
    "object": lambda fields: {name: _decode(cell) for name, cell in fields.items()},
}


def _encode(cell: Cell) -> Any:
    """JSON for a cell. A type that JSON lacks becomes an object whose one key names it."""
    match cell:
        case None | bool() | int() | str():
            return cell
        case float():
            return cell if math.isfinite(cell) else {"float": str(cell)}
        case Decimal() | UUID():
            return {"decimal" if isinstance(cell, Decimal) else "uuid": str(cell)}
        case bytes():
            return {"bytes": base64.b64encode(cell).decode()}
        case datetime():
            return {"datetime": cell.isoformat()}
        case date() | time():
            return {"date" if isinstance(cell, date) else "time": cell.isoformat()}
        case timedelta():
            return {"interval": cell // timedelta(microseconds=1)}
        case list():
            return [_encode(item) for item in cell]
        case dict():
            return {"object": {name: _encode(item) for name, item in cell.items()}}


def _decode(stored: Any) -> Cell:
    if isinstance(stored, list):
        return [_decode(item) for item in stored]
    if isinstance(stored, dict):
        [(kind, content)] = stored.items()
        return _DECODERS[kind](content)
    cell: Cell = stored
    return cell


def _read_rows(rows: Any, info: ValidationInfo) -> tuple[Row, ...]:
    if info.mode == "json":
        return tuple(tuple(map(_decode, row)) for row in rows)
    return tuple(map(tuple, rows))


def _write_rows(rows: tuple[Row, ...]) -> list[list[Any]]:
    return [list(map(_encode, row)) for row in rows]


StoredCell: TypeAlias = Annotated[
    Cell,
    PlainValidator(lambda cell, info: _decode(cell) if info.mode == "json" else cell),
    PlainSerializer(_encode, return_type=Any, when_used="json"),
]
"""A cell as a field of a `Value`."""


class Heading(Value):
    name: str
    format: Format = "plain"
    currency: str = ""
    """ISO 4217 code of a money column; empty when none is configured."""
    personal: bool = True
    """Whether the column's values must be kept from models. What has not been traced counts as personal."""
    prose: bool = False
    """Free text that a model may read once the personal details inside it are masked."""
    sample: int = 0
    """For counts within a sample, its size. They are shown with it, so that none can be read as a total."""
    grain: Literal["", "month", "quarter", "year"] = ""
    """Set if each date stands for the period that it starts."""
    first_month: int = 1
    """Of the year to which those periods belong."""


class ResultTable(Value):
    """Store with `model_dump_json` and read with `model_validate_json`: only that pair keeps the cells' types."""

    headings: tuple[Heading, ...]
    rows: Annotated[tuple[Row, ...], PlainValidator(_read_rows), PlainSerializer(_write_rows, when_used="json")]
    truncated: bool = False
    """The query had more rows than these."""

    @property
    def names(self) -> list[str]:
        return [heading.name for heading in self.headings]

    def head(self, count: int) -> "ResultTable":
        if len(self.rows) <= count:
            return self
        return self.model_copy(update={"rows": self.rows[:count], "truncated": True})
