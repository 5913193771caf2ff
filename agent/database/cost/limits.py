"""The limits that hold for one database."""

from dataclasses import dataclass

from agent.config.cost import CostSettings

GIB = 2**30
_BILLED_QUERY = 100 * GIB
_BILLED_DAY = 2048 * GIB
_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB")


@dataclass(frozen=True)
class Limits:
    """In bytes. None is no limit."""

    query: int | None = None
    day: int | None = None
    background_day: int | None = None

    @classmethod
    def of(cls, settings: CostSettings, *, bills_bytes: bool) -> "Limits":
        day = _chosen(settings.per_day, _BILLED_DAY if bills_bytes else None)
        query = _chosen(settings.per_query, _BILLED_QUERY if bills_bytes else _share(day, 10))
        return cls(query, day, _chosen(settings.background_per_day, _share(day, 20)))

    @property
    def own_query(self) -> int | None:
        """For a query that nobody asked for: a question may bring ten of them."""
        return _share(self.query, 10)


def size(count: float) -> str:
    """In the units that warehouses bill by."""
    power = 0
    while count >= 999.5 and power < len(_UNITS) - 1:
        count, power = count / 1024, power + 1
    return f"{count:.3g} {_UNITS[power]}"


def _chosen(setting: int | None, default: int | None) -> int | None:
    return default if setting is None else int(setting) or None


def _share(limit: int | None, parts: int) -> int | None:
    return limit and max(limit // parts, 1)
