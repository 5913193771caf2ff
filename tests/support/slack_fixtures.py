import pytest


@pytest.fixture
def slack(monkeypatch):
    """The stand-in for Slack, which this process and its children are set to use. See its module for a tour."""
    from bot.playground.slack.server import SlackStandIn

    # A loaded test machine can miss Slack's three seconds, which is not what these tests measure.
    with SlackStandIn(ack_seconds=30) as stand_in:
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        yield stand_in
