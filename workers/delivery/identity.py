"""Which role a program's caller has, where roles name people as only Slack or Teams knows them."""

import re
from collections.abc import Callable, Mapping
from itertools import takewhile

from agent.config.databases import RoleSettings
from agent.core.errors import Refused
from agent.core.question import Asker
from agent.database.rights import EVERYONE

SLACK_GROUP = re.compile(r"S[A-Z0-9]{2,}|@[\w.-]+")
_SLACK_USER = re.compile(r"[UW][A-Z0-9]{2,}")
_ADDRESS = re.compile(r"[^@\s]+@\S+")
_ENTRA_ID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CURE = "Whoever runs Askrow can name a role for this caller, or list the user in a role above those."


class Unidentified(Refused):
    """The caller may not be served at all."""


def identified(
    asker: Asker, roles: Mapping[str, RoleSettings], in_slack: Callable[[str], Asker | None] | None
) -> Asker:
    """With what Slack knows of them, if that could change their role. `everyone` may see more than their role does."""
    ahead = list(takewhile(lambda name: not asker.is_among(roles[name].members), roles))
    if asker.role or not asker.id:
        ahead = []
    elif len(ahead) == len(roles):
        ahead = [name for name in ahead if name != EVERYONE]
    members = [member.strip() for name in ahead for member in roles[name].members]
    for own, other, named in ((_ADDRESS, _ENTRA_ID, "Entra object id"), (_ENTRA_ID, _ADDRESS, "e-mail address")):
        if own.fullmatch(asker.id) and any(map(other.fullmatch, members)):
            raise Unidentified(
                f"Roles list people by {named}, and I do not know that of {asker.id}, "
                f"so I cannot tell which role applies. {_CURE}"
            )
    has_groups = any(map(SLACK_GROUP.fullmatch, members))
    could_be_known = _ADDRESS.fullmatch(asker.id) or _SLACK_USER.fullmatch(asker.id)
    matters = has_groups or any(map((_SLACK_USER if asker.email else _ADDRESS).fullmatch, members))
    if known := in_slack(asker.id) if in_slack and matters and could_be_known else None:
        return asker.model_copy(update={"email": asker.email or known.email, "groups": (known.id, *known.groups)})
    if has_groups:
        why = f"Slack does not know {asker.id}" if in_slack else "there is no Slack here to ask"
        raise Unidentified(f"Roles name Slack user groups, and {why}, so I cannot tell which role applies. {_CURE}")
    if matters and could_be_known and not in_slack:
        named = "Slack user id" if asker.email else "e-mail address"
        raise Unidentified(
            f"Roles list people by {named}, and there is no Slack here to tell me that of {asker.id}, "
            f"so I cannot tell which role applies. {_CURE}"
        )
    return asker
