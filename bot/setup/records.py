"""Stored records that this Askrow is too old to read."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from agent.core.errors import SetupError


@contextmanager
def readable_records() -> Iterator[None]:
    """Puts a stored record of an unknown version into words. Pydantic's own would quote the record."""
    try:
        yield
    except ValidationError as error:
        if all(detail["loc"][-1:] != ("version",) for detail in error.errors()):
            raise
        raise SetupError(
            "A stored record was written by a newer Askrow, and is left as it is. Upgrade this one."
        ) from None
