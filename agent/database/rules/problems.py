"""Puts into words why a rule no longer fits, what is closed for it, and what cures it."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Set

from agent.config.databases import RoleSettings
from agent.core.errors import SetupError
from agent.core.problems import Cause, RuleProblem
from agent.database.catalog import Catalog
from agent.database.guard.guard import Guard
from agent.database.rights import UNRESTRICTED, role_rights
from agent.database.rules.rule import Rule
from agent.database.rules.tracking import Standing
from agent.database.schema import Target
from agent.database.spelling import nearest

_LISTED = 8


def problems_of(
    database: str, standings: Mapping[Rule, Standing], guard: Guard, roles: Mapping[str, RoleSettings]
) -> Iterator[RuleProblem]:
    for rule, standing in standings.items():
        if not standing.has_matched:
            continue
        closed = standing.escaped
        if rule.kind == "personal":
            closed = guard.also_personal.get(rule.key, frozenset())
        elif rule.kind != "reference":
            rights = role_rights(rule.role, roles[rule.role]) if rule.role else UNRESTRICTED
            closed = frozenset(guard.policy(rights).closed.get(rule.key, ()))
        if found := _diagnosis(rule, standing, closed, guard.catalog):
            cause, reason = found
            labels = tuple(sorted(target.label for target in closed))
            yield RuleProblem(
                database=database, setting=rule.setting, rule=rule.name, cause=cause, closed=labels, reason=reason
            )


def never_matched(rule: Rule, catalogs: Iterable[Catalog]) -> SetupError:
    hint = next(filter(None, (_hint(rule, catalog) for catalog in catalogs)), " Correct it or remove it.")
    kind = "table" if rule.setting.endswith((".rows", ".allow")) else "table or column"
    return SetupError(f"`{rule.setting}` names {rule.text}, but there is no such {kind}.{hint}")


def _diagnosis(rule: Rule, standing: Standing, closed: Set[Target], catalog: Catalog) -> tuple[Cause, str] | None:
    what = _listed(closed)
    verb = "masked" if rule.kind == "personal" else "closed"
    command = f"`askrow doctor --accept {shlex.quote(rule.name)}`"
    accept = f"If that may be open, run {command}."
    effect = f"Askrow has {verb} {what}" + (f" for the role {rule.role}" if rule.role else "")
    names = f"`{rule.setting}` names {rule.text}"
    if rule.kind == "filter":
        the_filter = f"The filter on {rule.text} in `{rule.setting}`"
        if standing.faults and closed:
            fault = next(iter(standing.faults.values()))
            return "invalid_filter", f"{the_filter} no longer fits the schema. {fault} {effect}. Correct the filter."
        moved = f"{the_filter} read what may now be {_listed(standing.escaped)}."
        cure = f"Correct the filter. If it is still right, run {command}."
        return ("renamed", f"{moved} {effect}. {cure}") if closed else None
    if not standing.named and not rule.is_implicit:
        gone = f"{names}, which is no longer there."
        if not closed:
            return "no_match", f"{gone}{_hint(rule, catalog)} Correct it or remove it."
        if rule.kind == "reference":
            return "no_match", f"{gone} It may now be {what}. The setting is not used until you correct it."
        return "no_match", f"{gone} It may have been renamed, so {effect}. Write the new name in its place."
    if not closed:
        return None
    if rule.kind == "reference":
        cure = f"Correct it. If it is still right, run {command}."
        return "renamed", f"{names}, but what had that name may now be {what}, so the setting is not used. {cure}"
    if rule.is_implicit:
        was = "looked like a secret" if rule.kind == "secret" else f"was left out of `{rule.setting}`"
        return "renamed", f"{effect}, which {was} under an earlier name. Add it to `deny`. {accept}"
    if closed & standing.escaped:
        moved = f"{names}, but what it covered may now be {_listed(closed & standing.escaped)}."
        return "renamed", f"{moved} {effect}. Name that in `{rule.setting}` too. {accept}"
    under = f"{names}, but a rule on a view leaves open what lies under it."
    return "open_under_view", f"{under} {effect}. Name that in `{rule.setting}`: views follow their tables. {accept}"


def _hint(rule: Rule, catalog: Catalog) -> str:
    if rule.setting.endswith(".free_text") and catalog.tables_named(rule.text):
        return f" List its columns one by one, as {rule.text}.COLUMN."
    if not rule.setting.endswith(".allow"):
        return catalog.hint(rule.text)
    if catalog.tables_named(rule.text, opens=True):
        return " Grant it to the account, and list its schema if `schemas` is set."
    return nearest(rule.text, (table.label for table in catalog.tables))


def _listed(targets: Set[Target]) -> str:
    labels = sorted(target.label for target in targets)
    return ", ".join(labels[:_LISTED]) + (f" and {len(labels) - _LISTED:,} more" if len(labels) > _LISTED else "")
