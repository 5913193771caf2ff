from datetime import date
from decimal import Decimal

import pytest

from agent.calendar.calendar import Calendar
from agent.config.settings import AgentSettings
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.metrics.metrics import Metrics
from agent.metrics.request import Slice
from agent.metrics.written import read_filters
from tests.support.semantic_project import fill


class Shop:
    """Computes metrics on 15 February 2026, in a fiscal year from February with weeks from Sunday."""

    calendar = Calendar(date(2026, 2, 15), 2, "sunday")

    def __init__(self, url, home, database=(), **settings):
        settings = AgentSettings.model_validate(
            {"databases": {"shop": {"url": url, **dict(database)}}, "home": home, **settings}
        )
        self.databases = Databases.of(settings)
        self.metrics = Metrics(settings, self.databases)

    def draft(self, names, *by, where="", during="", rights=Rights(), calendar=None, **more):  # noqa: B008
        calendar = calendar or self.calendar
        period = calendar.read(during) if during else None
        wanted = Slice(by, where=tuple(read_filters(where) if where else ()), during=period, **more)
        return self.metrics.draft(names.split(), wanted, rights, calendar)

    def run(self, draft):
        table = self.databases["shop"].query(draft.sql, Rights(), parameters=draft.parameters)
        return [tuple(map(_plain, row)) for row in table.rows]

    def rows(self, *arguments, **options):
        return self.run(self.draft(*arguments, **options))


def _plain(cell):
    return str(cell) if isinstance(cell, date) else round(float(cell), 2) if isinstance(cell, Decimal | float) else cell


@pytest.fixture(scope="session")
def open_shop(scratch, tmp_path_factory):
    filled = {}

    def make(engine="sqlite", home=None, **settings):
        if engine not in filled:
            filled[engine] = fill(scratch(engine))
        shop = Shop(filled[engine].url, home or tmp_path_factory.mktemp("home"), **settings)
        shop.url = filled[engine].url
        return shop

    return make
