"""The signals in the result of the query that settings name, such as one of a loader's audit table."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from agent.core.errors import AskrowError, SetupError
from agent.core.table import Cell
from agent.database.database import Database
from agent.database.freshness.signals import Signal, moment_of
from agent.database.rights import UNRESTRICTED
from agent.database.upstream import Origin

_COLUMNS = ("source", "loaded_at", "feeds", "failed", "late_after_hours")
_SECONDS = 10
_MAX_ROWS = 10_000


def load_signals(database: Database) -> list[Signal]:
    """Of several rows for one source and its tables, the latest counts. Raises SetupError."""
    settings = database.settings.freshness
    wrong = f"`databases.{database.name}.freshness.query` does not work."
    try:
        table = database.query(settings.query, UNRESTRICTED, rows=_MAX_ROWS, seconds=_SECONDS)
    except AskrowError as error:
        raise SetupError(f"{wrong} {error}") from None
    names = [name.lower() for name in table.names]
    if "loaded_at" not in names or not set(names) <= set(_COLUMNS):
        raise SetupError(
            f"{wrong} It gives {', '.join(names)}. Name its columns loaded_at and, as far as you have them, "
            "source, feeds, failed and late_after_hours."
        )
    if table.truncated:
        raise SetupError(f"{wrong} It gives over {len(table.rows):,} rows. Give only each source's last load.")
    now, latest = datetime.now(UTC), dict[object, Signal]()
    for cells in table.rows:
        try:
            signal = _signal(database, dict(zip(names, cells, strict=True)), now)
        except (ValueError, OverflowError):
            raise SetupError(f"{wrong} Its loaded_at must be a time, and its late_after_hours a number.") from None
        known = latest.setdefault((signal.name, signal.about), signal)
        if signal.loaded_at and (not known.loaded_at or signal.loaded_at > known.loaded_at):
            latest[signal.name, signal.about] = signal
    return list(latest.values())


def _signal(database: Database, row: Mapping[str, Cell], now: datetime) -> Signal:
    settings = database.settings.freshness
    zone = ZoneInfo(database.settings.time_zone or "UTC")
    loaded_at = None if row["loaded_at"] is None else moment_of(row["loaded_at"], zone)
    limit = timedelta(hours=float(str(row.get("late_after_hours") or settings.late_after_hours)))
    failed = str(row.get("failed")).lower() in ("true", "1", "t", "y", "yes")
    is_late = failed or loaded_at is None or now - loaded_at > limit
    name = " ".join(str(row.get("source") or "").split())[:80]
    fed = [one.strip() for one in str(row.get("feeds") or "").split(",") if one.strip()]
    about = _fed(database, name, fed) if name or "feeds" in row else None
    return Signal("late" if is_late else "fresh", name, about, now, loaded_at, limit, from_query=True)


def _fed(database: Database, source: str, fed: list[str]) -> frozenset[Origin]:
    """A source that names no table is taken for one, or for one of dbt's sources."""
    named = fed or [source]
    wanted = {name.casefold() for name in named}
    sources = (node for node in database.dbt.nodes.values() if node.kind == "source")
    nodes = (
        node.id
        for node in sources
        if wanted & {node.source_name.casefold(), f"{node.schema_name}.{node.relation}".casefold()}
    )
    return frozenset((*(table for name in named for table in database.guard.catalog.tables_named(name)), *nodes))
