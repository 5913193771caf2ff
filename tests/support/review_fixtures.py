from contextlib import closing

import pytest

from tests.support.shop import STATEMENTS


def _filled(database):
    database.execute(*STATEMENTS)
    return closing(database.open("shop"))


@pytest.fixture(scope="session")
def sqlite_shop(scratch):
    with _filled(scratch("sqlite")) as database:
        yield database


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgresql", "mysql"])
def any_shop(request, scratch):
    with _filled(scratch(request.param)) as database:
        yield database
