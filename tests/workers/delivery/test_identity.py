import pytest

from agent.config.databases import RoleSettings
from agent.core.question import Asker
from agent.database.rights import rights_of
from workers.delivery.identity import Unidentified, identified

ANA = Asker.known_as("ana@example.com")
IN_SLACK = Asker(id="U1AB", email="ana@example.com", groups=("@interns",))


def role_of(asker, in_slack, **members):
    roles = {name: RoleSettings(members=listed) for name, listed in members.items()}
    return rights_of(identified(asker, roles, in_slack), roles).role


@pytest.mark.parametrize("group", ["@interns", "S0614TZR7"])
@pytest.mark.parametrize("in_slack", [None, lambda user: None])
def test_a_group_that_cannot_be_resolved_is_a_refusal_unless_it_could_change_nothing(group, in_slack):
    for members in ({"interns": [group]}, {"interns": [group], "finance": [ANA.id]}):
        with pytest.raises(Unidentified, match="name a role"):
            role_of(ANA, in_slack, **members)
    assert role_of(ANA, in_slack, finance=[ANA.id], interns=[group]) == "finance"
    assert role_of(ANA, in_slack, interns=[group, ANA.id]) == "interns"
    assert role_of(ANA, in_slack, everyone=[group]) == "everyone"
    assert role_of(Asker.known_as(ANA.id, role="finance"), in_slack, interns=[group], finance=[]) == "finance"


@pytest.mark.parametrize(
    ("user", "member"), [("ana@example.com", "@interns"), ("ana@example.com", "U1AB"), ("U1AB", "ana@example.com")]
)
def test_a_caller_has_the_role_that_they_have_in_slack(user, member):
    assert role_of(Asker.known_as(user), lambda user: IN_SLACK, interns=[member]) == "interns"


def test_slack_is_not_asked_where_it_could_add_nothing():
    assert role_of(ANA, pytest.fail, finance=["bo@example.com"]) == "everyone"


@pytest.mark.parametrize("known_by_address", [True, False])
def test_a_role_that_may_list_the_caller_as_only_teams_knows_them_is_a_refusal(known_by_address):
    own, other = (ANA.id, "6e0b7c1a-52d4-4f0e-9a3b-1c2d3e4f5a6b")[:: 1 if known_by_address else -1]
    with pytest.raises(Unidentified, match="name a role"):
        role_of(Asker.known_as(own), lambda user: IN_SLACK, interns=[other])
    assert role_of(Asker.known_as(own), None, interns=[other, own]) == "interns"
    assert role_of(Asker.known_as(own, role="everyone"), None, interns=[other]) == "everyone"


@pytest.mark.parametrize(("user", "member"), [("ana@example.com", "U1AB"), ("U1AB", "ana@example.com")])
def test_a_role_that_may_list_the_caller_as_only_slack_knows_them_is_a_refusal_without_slack(user, member):
    with pytest.raises(Unidentified, match="no Slack here"):
        role_of(Asker.known_as(user), None, interns=[member])
    assert role_of(Asker.known_as(user), lambda user: None, interns=[member]) == "everyone"
