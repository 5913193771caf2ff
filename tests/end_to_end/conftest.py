"""One stack that serves both platforms, with roles, a curator and a saved query."""

import pytest

from tests.end_to_end.chats import InSlack, InTeams
from tests.promises import snapshots
from tests.support.fake_teams import FakeTeams
from tests.support.stack import Stack

SETTINGS = """
[roles.payroll]
members = ["pay@example.com"]

[roles.everyone]
hide = ["employees.salary"]

[queries.pay]
asks = ["What is the top pay in {department}?"]
sql = '''
SELECT max(salary) AS pay FROM employees JOIN departments USING (department_id)
WHERE department_name = :department'''
says = "The top pay in {department} is {pay}."

[teaching]
curators = ["cy@example.com"]

[workers]
placeholder_seconds = 0.2
mention_seconds = 600
"""


@pytest.fixture(scope="module")
def both(request, tmp_path_factory, company_url):
    """A module's `MORE_SETTINGS` are added."""
    config = SETTINGS + getattr(request.module, "MORE_SETTINGS", "")
    folder = tmp_path_factory.mktemp("conversations")
    with FakeTeams() as teams, Stack(folder, company_url, config=teams.config + config) as stack:
        teams.connect(f"http://127.0.0.1:{stack.port}")
        yield stack.wait_until_indexed(), teams


@pytest.fixture(params=["slack", "teams"])
def chat(request, both):
    stack, teams = both
    chat = InSlack(stack.slack) if request.param == "slack" else InTeams(teams)
    chat.platform.user = chat.platform.add_user("Ana Lima", email="ana@example.com")
    chat.model, chat.wait_for, chat.settle = stack.model, stack.slack.wait_for, stack.wait_until_idle
    chat.stack, chat.may_refuse = stack, False
    chat.redis, chat.run = stack.client, stack.run
    stack.model.requests.clear()
    refused = len(chat.platform.refused)
    yield chat
    chat.settle()
    stack.model._script.clear()
    assert chat.may_refuse or not chat.platform.refused[refused:]
    assert not snapshots.unreadable_by_release(snapshots.records(snapshots.dump(stack.client)))
