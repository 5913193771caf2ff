import pytest


@pytest.fixture
def slack(monkeypatch):
    """The fake Slack, which this process and its children are set to use. See its module for a tour."""
    from bot.demo.slack.server import FakeSlack

    # A loaded test machine can miss Slack's three seconds, which is not what these tests measure.
    with FakeSlack(ack_seconds=30) as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        yield fake
