import pytest


@pytest.fixture
def teams():
    """The fake Teams. Its `settings` keep the SDK's every call on loopback."""
    from tests.support.fake_teams import FakeTeams

    with FakeTeams() as fake:
        yield fake
