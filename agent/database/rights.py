"""What an asker may see."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent.config.databases import RoleSettings
from agent.core.errors import SetupError
from agent.core.question import Asker

EVERYONE = "everyone"


@dataclass(frozen=True)
class Rights:
    role: str = EVERYONE
    email: str = ""
    """The value of `:asker_email` in row filters."""
    hide: tuple[str, ...] = ()
    rows: tuple[tuple[str, str], ...] = ()
    """Tables, each with the condition for its visible rows."""
    channels: tuple[str, ...] = ()
    contact: str = ""
    time_zone: str = ""
    """The asker's, whose days their queries count in. Empty leaves times as the database has them."""


UNRESTRICTED = Rights(role="")
"""For Askrow's own indexing and profiling. Secrets and what a database's settings deny stay hidden."""


def rights_of(asker: Asker, roles: Mapping[str, RoleSettings]) -> Rights:
    """The rights of the first role that lists the asker, else those of `everyone`."""
    if asker.role not in ("", EVERYONE, *roles):
        raise SetupError(f"There is no role {asker.role}. Give bots and workers the same settings.")
    if asker.role:
        return role_rights(asker.role, roles.get(asker.role) or RoleSettings(), asker.email)
    for name, role in roles.items():
        if asker.is_among(role.members):
            return role_rights(name, role, asker.email)
    return everyone(roles, asker)


def everyone(roles: Mapping[str, RoleSettings], asker: Asker) -> Rights:
    """The rights that the asker would have if no role listed them."""
    return role_rights(EVERYONE, roles.get(EVERYONE) or RoleSettings(), asker.email)


def role_rights(name: str, role: RoleSettings, email: str = "") -> Rights:
    return Rights(name, email, role.hide, tuple(role.rows.items()), role.channels, role.contact)
