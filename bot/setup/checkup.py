"""What `askrow doctor` checks. A finding that is not fine names its cure, and no failure stops the other checks."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

from agent.config.databases import RoleSettings
from agent.config.knowledge import Knowledge
from agent.core.errors import AskrowError, QueryFailed, QueryTimeout, SetupError, TooCostly, Unavailable
from agent.core.question import Asker
from agent.database.databases import Databases
from agent.database.rights import EVERYONE, UNRESTRICTED, Rights, everyone, role_rights
from agent.database.rules.memory import RuleStore
from agent.documents.document_set import DocumentSet
from agent.documents.documents import validate_set
from agent.llm.embeddings import open_embedder
from agent.llm.models import Models
from agent.metrics.metrics import Metrics
from agent.pii import free_text
from agent.pii.personal import PersonalColumns
from agent.saved.library import Library
from agent.search.opening import open_index
from bot.settings.settings import Settings
from bot.setup.data_checks import default_filters, freshness
from bot.setup.records import readable_records
from bot.setup.rule_store import shared_rules
from bot.setup.sensitive import lost_views, sensitive_columns
from bot.setup.sentence_checks import unfilled
from workers.redis.connection import connect, reaching_redis
from workers.redis.durability import durability_warnings, is_too_old
from workers.redis.keys import require_writes
from workers.store.lessons import LessonStore

Level: TypeAlias = Literal["ok", "skipped", "warning", "problem"]
_Results: TypeAlias = Iterator[tuple[Level, str]]


class Finding(NamedTuple):
    subject: str
    level: Level
    text: str


def examine(settings: Settings, accepted: Sequence[str] = ()) -> Iterator[Finding]:
    """Findings come as they are made, since a service that is down takes seconds to say so."""
    rules = shared_rules(settings)
    yield from _databases(settings, rules, accepted)
    for name in settings.documents:
        yield from _findings(f"Documents {name}", partial(_documents, settings, name))
    if settings.catalogues:
        yield from _findings("Catalogues", partial(_catalogues, settings, rules))
    checks = {"Redis": _redis, "Index": _index, "Model": _model, "Embeddings": _embeddings}
    for subject, check in (checks | {"Slack": _slack, "Teams": _teams, "API": _api}).items():
        yield from _findings(subject, partial(check, settings))


def _findings(subject: str, check: Callable[[], _Results]) -> Iterator[Finding]:
    try:
        with readable_records():
            for level, text in check():
                yield Finding(subject, level, text)
    except AskrowError as error:
        yield Finding(subject, "problem", str(error))


def _databases(settings: Settings, rules: RuleStore | None, accepted: Sequence[str]) -> Iterator[Finding]:
    if not settings.databases:
        level: Level = "skipped" if settings.documents else "problem"
        yield Finding("Database", level, "None is set. Run `askrow init URL`, or set ASKROW_DATABASE_URL.")
        return
    with closing(Databases.of(settings, rules)) as databases:
        reached = True
        for name in databases:
            for finding in _findings(f"Database {name}", partial(_database, databases, name)):
                reached &= finding.level != "problem"
                yield finding
        if not reached:
            yield Finding("Rules", "skipped", "Roles and personal columns are checked once every database is read.")
            return
        personal = PersonalColumns(databases, settings.catalogues)
        for rule in accepted:
            yield from _findings("Rules", partial(_accept, databases, rule))
        yield from _findings("Rules", partial(_fit, settings, databases))
        try:
            databases.validate()
        except AskrowError:
            yield Finding("Privacy", "skipped", "Personal columns and saved queries are checked once the rules are.")
            return
        yield from _findings("Rules", partial(_rules, settings, databases, personal))
        for database in databases.values():
            yield from _findings("Default filters", partial(default_filters, database))
            yield from _findings("Freshness", partial(freshness, database))
        yield from _findings("Privacy", partial(_privacy, settings, personal))
        yield from _findings("Free text", partial(_free_text, settings, databases))
        yield from _findings("Metrics", partial(_metrics, settings, databases))
        yield from _findings("Saved queries", partial(_saved_queries, settings, databases))


def _database(databases: Databases, name: str) -> _Results:
    database = databases[name]
    tables = database.review.guard.policy(UNRESTRICTED).schema.tables
    if tables:
        views = sum(table.is_view for table in tables)
        yield "ok", f"Connected ({database.dialect}). Tables: {len(tables) - views:,}. Views: {views:,}."
    else:
        yield "problem", "It shows no tables. Check the URL, the account's grants, and `schemas`, `allow` and `deny`."
    yield from _each("warning", database.account_warnings())
    if file := database.manifest_file:
        models = [node for node in file.read().nodes.values() if node.kind == "model" and not node.is_ephemeral]
        built = sum(database.dbt.table(node.id) is not None for node in models)
        yield from _each("warning", filter(None, [file.problem]))
        text = f"Models in the dbt manifest: {len(models):,}. Found in the database: {built:,}."
        yield ("ok", text) if built or not models else ("warning", f"{text} Check that it is this database's project.")


def _accept(databases: Databases, rule: str) -> _Results:
    before = databases.problems()
    databases.accept(rule)
    after = databases.problems()
    if before == after:
        yield "problem", f"Nothing was accepted for {rule}. Use `--accept` only as one of these findings gives it."
    for problem in (one for one in before if one not in after):
        lifted = f"no longer covers {', '.join(problem.closed)}" if problem.closed else "is not expected to match there"
        yield "ok", f"Accepted: in {problem.database}, `{problem.setting}` {lifted}."


def _fit(settings: Settings, databases: Databases) -> _Results:
    problems = databases.problems()
    for problem in problems:
        yield "problem", (f"In {problem.database}: " if len(databases) > 1 else "") + problem.reason
    databases.validate()
    if not problems:
        yield "ok", f"Every rule names a real table or column. Roles: {', '.join(settings.roles) or 'none'}."


def _rules(settings: Settings, databases: Databases, personal: PersonalColumns) -> _Results:
    for name, role in settings.roles.items():
        yield from _role(name, role)
        yield from _filters(databases, role_rights(name, role))
    if EVERYONE not in settings.roles and any(role.hide or role.rows for role in settings.roles.values()):
        yield "warning", "People whom no role lists can read everything. Give [roles.everyone] rules of its own."
    public = everyone(settings.roles, Asker())
    for rights in dict.fromkeys((*(role_rights(name, role) for name, role in settings.roles.items()), public)):
        yield from _each("warning", lost_views(databases, rights))
    if exposed := sensitive_columns(databases, personal, public):
        labels = ", ".join(column.label for column in exposed)
        yield "warning", f"Everyone can ask for {labels}. To prevent that, add them to `hide` in [roles.everyone]."


def _role(name: str, role: RoleSettings) -> _Results:
    if name != EVERYONE and not role.members:
        yield "warning", f"The role {name} applies to nobody. Give it `members`, or name it `everyone`."
    if named := [member for member in role.members if " " in member.strip()]:
        yield "warning", f"The role {name} lists {named[0]}. Names do not count: give a user id or an e-mail address."
    if named := [channel for channel in role.channels if channel.startswith("#")]:
        yield "warning", f"The role {name} lists the channel {named[0]}. Give its id, such as C024BE91L."


def _filters(databases: Databases, rights: Rights) -> _Results:
    """Only the server can tell a filter with the wrong types, or one that the account lacks a grant for."""
    for database in databases.values():
        for table in database.schema(rights).tables:
            if database.narrows(table.id, rights):
                try:
                    with suppress(QueryTimeout, TooCostly):
                        database.query(f"SELECT 1 FROM {database.table_sql(table.id)} WHERE 1 = 0", rights, seconds=3)
                except QueryFailed as error:
                    yield "problem", f"The row filters of the role {rights.role} fail on {table.id.label}. {error}"


def _privacy(settings: Settings, personal: PersonalColumns) -> _Results:
    if not settings.privacy.masking:
        yield "warning", "Masking is off. Unless you host every model yourself, set `masking = true` in [privacy]."
    by_table = defaultdict(list)
    for column, kind in personal.all().items():
        database = f"{column.table.database}: " if len(settings.databases) > 1 else ""
        by_table[database + column.table.label].append(f"{column.name} ({kind})")
    lines = "".join(f"\n  {table}: {', '.join(columns)}" for table, columns in by_table.items())
    cure = "Correct this with `personal` and `not_personal`."
    yield "ok", f"These columns are personal. {cure}{lines}" if lines else f"No column is personal. {cure}"


def _free_text(settings: Settings, databases: Databases) -> _Results:
    for name, database in databases.items() if settings.privacy.show_rows and settings.privacy.masking else ():
        opened = free_text.listed(database)
        if opened:
            yield "ok", f"A model may read, with personal details masked: {', '.join(sorted(c.label for c in opened))}."
        if others := [each.label for each in free_text.likely(database.schema(UNRESTRICTED)) if each not in opened]:
            cure = f"To have their themes found, list them under `free_text` in [databases.{name}]."
            yield "ok", f"These may hold free text: {', '.join(others[:20])}{', …' * bool(others[20:])}. {cure}"


def _metrics(settings: Settings, databases: Databases) -> _Results:
    metrics = Metrics(settings, databases)
    yield from (("problem", problem) for problem in metrics.problems())
    sound = 0
    for metric, outline in metrics.usable(UNRESTRICTED):
        try:
            query = outline.definition
            databases[query.database].query(
                f"SELECT * FROM ({query.sql}\n) metric WHERE 1 = 0", UNRESTRICTED, parameters=query.parameters
            )
            sound += 1
        except QueryFailed as error:
            yield "problem", f"The database rejects the metric {metric.name}. {error} Mend it in {metric.home}."
        except QueryTimeout:
            yield "warning", f"The metric {metric.name} took too long to be checked."
        except TooCostly as error:
            yield "warning", f"The metric {metric.name} was not checked. {error}"
    if sound:
        yield "ok", f"Fit the schema: {sound:,}."


def _saved_queries(settings: Settings, databases: Databases) -> _Results:
    taught = Knowledge()
    if "url" in settings.redis.model_fields_set:
        # A Redis that is down has a finding of its own.
        with suppress(AskrowError), connect(settings.redis) as client:
            taught = LessonStore(client).latest()
    library = Library(settings, lambda: taught, databases)
    broken = library.broken()
    for name, why in broken.items():
        if name in settings.queries:
            yield "problem", f"{name} is not used. {why} Mend [queries.{name}]."
        else:
            cure = f"Have a curator verify its question again, or say `unteach {name}`."
            yield "warning", f"{name}, which was taught in chat, is not used. {why} {cure}"
    knowledge = library.knowledge()
    for template in filter(None, map(library.templates(knowledge).named, knowledge.queries)):
        if why := unfilled(template):
            name = template.name
            cure = "Then have it taught again." if template.taught else f"It is in [queries.{name}]."
            yield "warning", f"{name} answers with a plain label. {why} {cure}"
    if sound := len(knowledge.queries) - len(broken):
        yield "ok", f"Fit the schema: {sound:,}."


def _documents(settings: Settings, name: str) -> _Results:
    document_set = DocumentSet(name, settings.documents[name], settings.home)
    validate_set(document_set, settings.roles)
    contents = document_set.read()
    if contents.documents:
        yield "ok", f"Documents: {contents.documents:,}. Passages: {len(contents.passages):,}."
    else:
        yield "problem", "It has no document that can be read. Check `path` and `urls`."
    yield from _each("warning", contents.problems)


def _catalogues(settings: Settings, rules: RuleStore | None) -> _Results:
    from agent.flows.resources import Resources

    with closing(Resources(settings, rules=rules)) as resources:
        resources.catalogues.validate()
        closed = [name for name in settings.catalogues if resources.databases.is_broken(f"catalogues.{name}")]
    if sound := [name for name in settings.catalogues if name not in closed]:
        yield "ok", f"Their tables and columns exist: {', '.join(sound)}."
    if closed:
        yield "warning", f"Closed until the rules above are corrected: {', '.join(closed)}."


def _redis(settings: Settings) -> _Results:
    if "url" not in settings.redis.model_fields_set and not (_serves_chat(settings) or settings.api.is_on):
        yield "skipped", "`askrow bot` and `askrow worker` need one: set ASKROW_REDIS_URL."
        return
    with connect(settings.redis) as client, reaching_redis():
        if is_too_old(client):
            raise SetupError("Askrow needs Redis 6.2 or later. Upgrade this one.")
        require_writes(client)
        yield "ok", "Connected, and can be written to."
        yield from _each("warning", durability_warnings(client))


def _index(settings: Settings) -> _Results:
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.home).close()
    except OSError as error:
        raise SetupError(f"{settings.home} cannot be written to ({error.strerror}). Set ASKROW_HOME.") from None
    with closing(open_index(settings.home, settings.weaviate)) as index:
        index.ping()
    yield "ok", "Weaviate answers." if settings.weaviate.url else f"Embedded, in {settings.home}."


def _model(settings: Settings) -> _Results:
    if not (settings.model or settings.models or _serves_chat(settings)):
        yield "skipped", "`askrow ask` and `askrow demo` choose one. For `askrow worker`, set ASKROW_MODEL."
        return
    names = settings.model or ", ".join(settings.models)
    findings = Models(settings.model, settings.models, settings.router).probe(settings.budget)
    yield from _verdict([finding.text for finding in findings if finding.is_fatal], f"Answered: {names}.")
    yield from (("warning", finding.text) for finding in findings if not finding.is_fatal)


def _embeddings(settings: Settings) -> _Results:
    embedder = open_embedder(settings.embeddings, settings.home, settings.budget)
    if embedder is None:
        cure = " To turn them on, install askrow[embeddings]." if settings.embeddings == "local" else ""
        yield "skipped", f"Off, so names and tables are found by their spelling alone.{cure}"
        return
    try:
        embedder.embed(["ok"])
    except Unavailable as error:
        yield "warning", str(error)  # Questions are still answered.
    else:
        yield "ok", f"Answered: {embedder.name}."


def _slack(settings: Settings) -> _Results:
    slack = settings.slack
    if not (slack.bot_token or slack.app_token or slack.signing_secret):
        yield "skipped", "To use it, create an app from `askrow manifest slack` and set SLACK_BOT_TOKEN."
        return
    from bot.slack.checkup import problems

    yield from _verdict(problems(slack, settings.members), "The token works, and has every scope.")


def _teams(settings: Settings) -> _Results:
    teams = settings.teams
    if not (teams.client_id or teams.client_secret or teams.tenant_id):
        yield "skipped", "To use it, set ASKROW_TEAMS_CLIENT_ID, _CLIENT_SECRET and _TENANT_ID."
        return
    from bot.teams.checkup import problems

    yield from _verdict(problems(teams), "The credentials work.")


def _api(settings: Settings) -> _Results:
    if not settings.api.is_on:
        yield "skipped", "For programs and MCP over HTTP, add a key under [api.keys]."
        return
    from bot.api.checkup import findings

    yield from findings(settings)


def _serves_chat(settings: Settings) -> bool:
    return bool(settings.slack.bot_token or settings.teams.client_id)


def _verdict(problems: list[str], otherwise: str) -> _Results:
    return _each("problem", problems) if problems else _each("ok", [otherwise])


def _each(level: Level, texts: Iterable[str]) -> _Results:
    return ((level, text) for text in texts)
