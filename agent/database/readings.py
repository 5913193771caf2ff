"""The latest reading of a database's schema, which all workers share. It holds no row of any table."""

import time
from contextlib import AbstractContextManager, suppress
from dataclasses import fields
from functools import cache
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import make_url

from agent.config.databases import DatabaseSettings
from agent.core.errors import Unavailable
from agent.core.files import digest
from agent.core.leases import leased
from agent.core.records import Records, packed, parsed, unpacked
from agent.core.values import Value
from agent.database.rules.memory import address_of
from agent.database.schema import Column, ForeignKey, Reading, Table


class Taken(Value):
    """When and how a reading was taken."""

    version: Literal[1] = 1
    began: float = 0
    seconds: float = 0
    marker: str = ""
    """The engine's, just before."""


class _Stored(Taken):
    reading: str


class SharedReading:
    """Only processes with one account and the same settings share it: the reader keeps the rules' memory for all."""

    def __init__(self, records: Records, name: str, settings: DatabaseSettings, rules: list[str]) -> None:
        # A release that knows of more about a table must not take a reading that lacks it.
        shape = [[field.name for field in fields(kind)] for kind in (Reading, Table, Column, ForeignKey)]
        chosen = settings.model_dump_json(exclude={"url", "options"})
        self._key = f"schema-{digest(account_of(name, settings), chosen, rules, shape)}"
        self._records = records
        self._revision: object = None

    def newer(self, began: float) -> tuple[Taken, Reading] | None:
        """If there is one that began later, and that was not given before."""
        with suppress(Unavailable, ValueError):
            if (revision := self._records.revision(self._key)) != self._revision:
                stored, self._revision = parsed(_Stored, self._records.read(self._key)), revision
                if stored and stored.began > began:
                    # No reading counts as younger than it is because another machine's clock is ahead.
                    at = min(stored.began, time.time() - stored.seconds)
                    taken = Taken(began=at, seconds=stored.seconds, marker=stored.marker)
                    return taken, _readings().validate_json(unpacked(stored.reading))
        return None

    def offer_again(self) -> None:
        """For when the last one could not be taken up."""
        self._revision = None

    def publish(self, taken: Taken, reading: Reading) -> None:
        content = packed(_readings().dump_json(reading, exclude_defaults=True))
        text = _Stored(**taken.model_dump(), reading=content).model_dump_json()

        def latest(old: str | None) -> str:
            other = parsed(Taken, old)
            return old if old and other and taken.began < other.began <= time.time() else text

        with suppress(Unavailable):
            self._records.change(self._key, latest)

    def turn(self) -> AbstractContextManager[bool]:
        """Whether no other process is reading."""
        return leased(self._records, f"{self._key}-reader")


def account_of(name: str, settings: DatabaseSettings) -> str:
    """Another account may see other tables and rows. No password goes into it."""
    url = make_url(settings.url.get_secret_value()).difference_update_query(["password"])
    return digest(address_of(name, settings), url.render_as_string(), sorted(settings.options))


@cache
def _readings() -> TypeAdapter[Reading]:
    return TypeAdapter(Reading)
