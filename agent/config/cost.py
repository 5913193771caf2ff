"""How much a warehouse may be made to scan."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, ByteSize, Field

from agent.core.values import Section


def _with_unit(value: object) -> object:
    """A bare 100 is more likely meant as gigabytes than as bytes."""
    text = str(value).strip()
    if value is not None and not isinstance(value, ByteSize) and text != "0" and not text[-1:].isalpha():
        raise ValueError('Write a size with its unit, such as "100 GiB" or "2 TiB", or 0 for no limit')
    return value


_Size: TypeAlias = Annotated[ByteSize | None, BeforeValidator(_with_unit)]


class CostSettings(Section):
    per_query: _Size = Field(
        None,
        description="The most that one query may scan, such as `50 GiB`, or 0 for no limit. By default 100 GiB where "
        "bytes are billed, and elsewhere a tenth of `per_day`. See [cost](cost.md).",
    )
    per_day: _Size = Field(
        None,
        description="The most that all queries together may scan in a day (UTC). By default 2 TiB where bytes are "
        "billed, and elsewhere no limit.",
    )
    background_per_day: _Size = Field(
        None, description="How much of that indexing and profiling may take. By default a twentieth."
    )
