import pytest


@pytest.fixture
def teams():
    """The stand-in for Teams. Its `settings` keep the SDK's every call on loopback."""
    from tests.support.teams_stand_in import TeamsStandIn

    with TeamsStandIn() as stand_in:
        yield stand_in
