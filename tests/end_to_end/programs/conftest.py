"""One bot and worker with no chat platform, on the sample company and on the database of the rights test."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import roles

SETTINGS = """
[databases.company]
url = "{company}"
default_filters = {{ orders = "status <> 'cancelled'" }}
[databases.firm]
url = "sqlite:///{firm}"
[documents.handbook]
path = "{handbook}"
[metrics.revenue]
sql = "SELECT sum(amount) FROM orders"
time = "order_date"
[roles.sales]
members = ["sam@example.com"]
hide = ["staff.pay", "reviews", "employees.salary"]
rows = {{ staff = "dept IN (SELECT dept FROM depts WHERE head = :asker_email)", deals = "size < 6" }}
[workers]
questions_per_minute = 10000
lease_seconds = 2
[api]
issuer = "{issuer}"
url = "http://127.0.0.1:{port}"
scopes = ["askrow"]
origins = ["https://tools.example.com"]
"""


@pytest.fixture(scope="package")
def provider():
    from tests.support.identity_provider import IdentityProvider

    with IdentityProvider() as running:
        yield running


@pytest.fixture(scope="package")
def _served(tmp_path_factory, company_url, provider, _no_real_accounts):
    from tests.support import doors
    from tests.support.stack import Stack

    folder = tmp_path_factory.mktemp("programs")
    with closing(sqlite3.connect(folder / "firm.sqlite")) as firm:
        firm.executescript(";".join((*roles.SCHEMA, *roles.VIEWS)))
    (folder / "leave.md").write_text("# Leave\n\nEveryone has 28 days of leave. Ismael Sciarra approves more.\n")
    stack = Stack(folder, None, env=doors.NO_SLACK, concurrency=4)
    places = {"company": company_url, "firm": folder / "firm.sqlite", "handbook": folder / "leave.md"}
    keys = [doors.key("open", masked=False), doors.key("masked"), doors.key("bo", "bo@example.com")]
    keys.append(doors.key("sales", role="sales", masked=False))
    settings = SETTINGS.format(issuer=provider.url, port=stack.port, **places)
    (folder / "askrow.toml").write_text("".join((settings, *keys)))
    with stack:
        yield stack.wait_until_indexed()


@pytest.fixture
def stack(_served):
    respond = _served.model.respond
    _served.model.requests.clear()
    yield _served
    _served.model._script.clear()
    _served.model.respond = respond
    _served.wait_until_idle()


@pytest.fixture
def client(stack):
    """By the name of a key, or with a token."""
    from contextlib import ExitStack

    from tests.support import doors

    with ExitStack() as clients:
        yield lambda *name, **token: clients.enter_context(doors.api(stack, *name, **token))


@pytest.fixture
def held(stack):
    """`held(reply)` scripts a reply that waits for `held.release()`. `held.arrived` is set when it is asked for."""
    import threading

    def script(reply):
        def wait(request):
            script.arrived.set()
            released.wait(60)
            return reply

        stack.model.say(wait)

    released, script.arrived = threading.Event(), threading.Event()
    script.release = released.set
    yield script
    released.set()
