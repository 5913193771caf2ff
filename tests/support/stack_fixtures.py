"""Real `askrow bot` and `askrow worker` processes, for end-to-end tests.

def test_count(stack):
    stack.model.say(answer("SELECT count(*) AS n FROM orders", "There are {n} orders."))
    stack.slack.wait_for_reply(stack.slack.ask("How many orders are there?"), "There are")
"""

import itertools
from contextlib import ExitStack

import pytest

_numbers = itertools.count(1)


@pytest.fixture(autouse=True, scope="session")
def _forked_stacks():
    from tests.support.forking import ForkedChild
    from tests.support.stack import Stack

    Stack.child = ForkedChild


@pytest.fixture(scope="session")
def _shared_stack(tmp_path_factory, company_url, _no_real_accounts):
    from tests.support.stack import Stack

    with Stack(tmp_path_factory.mktemp("stack"), company_url) as running:
        yield running.wait_until_indexed()


@pytest.fixture
def stack(_shared_stack):
    """One stack on the sample company for the whole run, since a worker takes seconds to start.

    Each test gets its own default user and channel, an empty script and no faults. Tests that kill a process or need
    other settings use `start_stack`.
    """
    slack, model, number = _shared_stack.slack, _shared_stack.model, next(_numbers)
    slack.user = slack.add_user("Ana Lima", email=f"ana{number}@example.com")
    slack.channel = slack.add_channel(f"data-{number}")
    slack.calls.clear()
    model.requests.clear()
    respond = model.respond
    yield _shared_stack
    slack._faults.clear()
    model._script.clear()
    model.respond = respond
    _shared_stack.wait_until_idle()


@pytest.fixture
def start_stack(tmp_path, company_url):
    """Starts a stack for this test alone. Takes the arguments of `Stack`; the database defaults to the company."""
    from tests.support.stack import Stack

    with ExitStack() as stacks:

        def start(database_url=company_url, indexed=True, **options):
            stack = stacks.enter_context(Stack(tmp_path / f"stack-{next(_numbers)}", database_url, **options))
            return stack.wait_until_indexed() if indexed else stack

        yield start
