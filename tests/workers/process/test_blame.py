import pytest

from workers.process.blame import blamed, company_for, count_death


@pytest.mark.parametrize(
    ("alone", "expected"),
    [
        ([False, False, False], [("SUSPECTS", 0), ("NONE", 0), ("NONE", 1)]),
        ([False, True, True], [("SUSPECTS", 0), ("NONE", 1), ("NONE", 2)]),
        ([True, True, True], [("NONE", 1), ("NONE", 2), ("NONE", 3)]),
    ],
)
def test_blame_grows_while_deaths_stay_the_count_that_the_first_release_goes_by(desk, slack, alone, expected):
    slack.ask("orders?")
    claim = desk.inbox.claim()
    for deaths, (own, standing) in enumerate(zip(alone, expected, strict=True), 1):
        count_death(claim, own=own)
        claim.park(0)
        claim = desk.inbox.claim()
        assert (company_for(claim.state).name, blamed(claim.state)) == standing
        assert claim.lease.fields["deaths"] == str(deaths)
