"""`askrow learn`."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from agent.core.errors import AskrowError, SetupError
from agent.core.progress import Progress
from agent.core.question import Asker
from agent.database.database import Database
from agent.database.engines.history import PastQuery
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import TableId
from agent.flows.resources import Resources
from agent.history.anonymous import Anonymiser
from agent.history.learned import Join, Proposal
from agent.history.learning import MAX_QUERIES, Learner, Tally
from agent.history.sources import queries_in
from agent.text.inflection import counted
from bot.cli.options import json_option, with_asker, with_settings
from bot.cli.terminal import err, inert, out, print_json, print_table, progress
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules

_HISTORY = "the database's history"
_SHOWN = 10


@click.command("learn")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--show", is_flag=True, help="Read nothing, and show what is learned and proposed.")
@click.option("--accept", multiple=True, metavar="ID", help="Put a proposal into effect. May be repeated.")
@click.option("--dismiss", multiple=True, metavar="ID", help="Turn a proposal down, or take it back. May be repeated.")
@click.option("--forget", is_flag=True, help="Erase all that is learned, and the decisions on its proposals.")
@with_settings
@with_asker
@json_option
def command(settings: Settings, asker: Asker, file: Path | None, as_json: bool, **asked: Any) -> None:
    """Learn from past queries, none of which is run: the database's history, or FILE.

    FILE is a folder of SQL files, a file of SQL, or a history that was exported as CSV or JSON. Reading a source again
    replaces what it gave before. `--as` decides only what is printed.
    """
    decisions = dict.fromkeys(asked["accept"], "accepted") | dict.fromkeys(asked["dismiss"], "dismissed")
    if sum(map(bool, (file, asked["show"], decisions, asked["forget"]))) > 1:
        raise click.UsageError("Give one of FILE, --show, --forget, or --accept and --dismiss.")
    shared = shared_rules(settings, required=True)
    with closing(Resources(settings, rules=shared)) as resources:
        if not resources.databases:
            raise SetupError("No database is set. Give --database URL, set ASKROW_DATABASE_URL, or run `askrow init`.")
        rights = resources.rights(asker)
        if decisions:
            _decide(resources, rights, decisions, as_json)
            return
        tallies: dict[str, Tally] = {}
        if asked["forget"]:
            for name in resources.databases:
                resources.learned.forget(name)
        elif not asked["show"]:
            with progress() as report:
                tallies = dict(_learn(resources, file, report))
        for database in resources.databases.values():
            found = _findings(resources, database, rights, tallies.get(database.name))
            print_json(found) if as_json else _print(found, several=len(resources.databases) > 1)
        if tallies and not any(tally.used for tally in tallies.values()):
            raise SetupError(
                f"Nothing was learned, since {file or _HISTORY} has no query that fits the database. "
                "What was learned before is kept."
            )


def _learn(resources: Resources, file: Path | None, report: Progress) -> Iterator[tuple[str, Tally]]:
    """Of several databases, one that has no history does not stop the others."""
    failures = []
    metrics = dict.fromkeys(resources.metrics.defined(), "")
    metrics |= {name: one.sql for name, one in resources.settings.metrics.items()}
    for name, database in resources.databases.items():
        try:
            queries = queries_in(file, _warn) if file else _history(database)
            listed = partial(resources.retriever.values, rights=UNRESTRICTED)
            anonymiser = Anonymiser(database.schema(UNRESTRICTED), resources.personal, listed)
            learner = Learner(database, resources.learned, anonymiser, metrics, report)
            yield name, learner.learn(str(file.resolve()) if file else _HISTORY, queries)
        except AskrowError as error:
            failures.append(error)
    if len(failures) == len(resources.databases):
        raise failures[0]
    for failure in failures:
        _warn(str(failure))


def _history(database: Database) -> Iterable[PastQuery]:
    if (queries := database.history()) is None:
        raise SetupError(
            f"Askrow cannot read past queries from the database {database.name} itself. "
            "Name a folder of SQL files, or a file: askrow learn FILE."
        )
    return queries


def _warn(text: str) -> None:
    err.print(inert(f"Warning: {text}"))


def _decide(resources: Resources, rights: Rights, decisions: dict[str, Any], as_json: bool) -> None:
    if unknown := decisions.keys() - {one.id for one in resources.learned.proposals(rights)}:
        raise SetupError(
            f"There is no proposal {min(unknown)}, so nothing was changed. `askrow learn --show` lists them."
        )
    for name, status in decisions.items():
        proposal = resources.learned.decide(name, status)
        print_json(_proposed(proposal)) if as_json else out.print(
            inert(f"{status.title()}: {_what(proposal.kind, proposal.name)}.")
        )


def _proposed(proposal: Proposal) -> dict[str, Any]:
    return {**proposal.model_dump(mode="json"), "toml": proposal.toml}


def _what(kind: str, name: str) -> str:
    return f"a default filter on {name}" if kind == "filter" else f"the metric {name}"


def _findings(resources: Resources, database: Database, rights: Rights, tally: Tally | None) -> dict[str, Any]:
    learned, visible = resources.learned.read(database.name), database.schema(rights).by_id

    def seen(name: tuple[str, str], columns: Iterable[str]) -> list[str]:
        table = visible.get(TableId(database.name, *name))
        return [column for column in columns if table and table.column(column)]

    def side(name: tuple[str, str], column: str) -> str:
        return f"{TableId('', *name).label}.{column}"

    def is_seen(join: Join) -> bool:
        return len(seen(join.table, join.columns) + seen(join.target, join.target_columns)) == 2 * len(join.columns)

    proposals = [one for one in resources.learned.proposals(rights) if one.database == database.name]
    reasons = [text for text, _ in tally.reasons.most_common(3)] if tally and not rights.hide else []
    return {
        "database": database.name,
        "read": tally and {**vars(tally), "reasons": reasons},
        "sources": learned.sources,
        "queries": learned.queries,
        "examples": len(learned.examples),
        "tables": [
            {
                "table": table.id.label,
                "queries": use.queries,
                "runs": use.runs,
                "columns": seen(use.table, sorted(use.columns, key=use.columns.__getitem__, reverse=True)),
                "deprecated": bool(table.deprecated),
            }
            for use in learned.tables
            if (table := visible.get(TableId(database.name, *use.table)))
        ],
        "joins": [
            {
                "on": " AND ".join(
                    f"{side(join.table, ours)} = {side(join.target, theirs)}"
                    for ours, theirs in zip(join.columns, join.target_columns, strict=True)
                ),
                "queries": join.queries,
                "kind": join.kind,
            }
            for join in filter(is_seen, learned.joins)
        ],
        "proposals": list(map(_proposed, proposals)),
        "proposals_withheld": len(learned.proposals) - len(proposals),
    }


def _print(found: dict[str, Any], several: bool) -> None:
    if several:
        out.print(inert(f"\n{found['database']}"), style="bold")
    for line in _account(found["read"]) if found["read"] else ():
        out.print(inert(line))
    if not found["queries"]:
        out.print("Nothing is learned.")
        return
    sources, queries = ", ".join(found["sources"]), counted(found["queries"], "query")
    out.print(inert(f"Learned from {sources}: {queries} and {counted(found['examples'], 'example')}.\n"))
    rows = (
        (
            one["table"] + " (deprecated)" * one["deprecated"],
            f"{one['queries']:,}",
            f"{one['runs']:,}",
            ", ".join(one["columns"][:4]),
        )
        for one in found["tables"][:_SHOWN]
    )
    print_table(("Table", "Queries", "Runs", "Most used columns"), rows, right=(False, True, True))
    _more(len(found["tables"]) - _SHOWN, "table")
    if joins := sorted(found["joins"], key=lambda join: join["kind"] == "known"):
        kinds = {"known": "a known key", "key": "a new key, many-to-one", "other": "shown to the model, not a key"}
        out.print()
        lines = ((one["on"], f"{one['queries']:,}", kinds[one["kind"]]) for one in joins[:_SHOWN])
        print_table(("Join", "Queries", "Use"), lines, right=(False, True))
        _more(len(joins) - _SHOWN, "join")
    _print_proposals(found["proposals"])
    if withheld := found["proposals_withheld"]:
        out.print(
            f"\nNot shown: {counted(withheld, 'proposal')} on data that is gone, or hidden from this role (see --as)."
        )


def _more(count: int, noun: str) -> None:
    if count > 0:
        out.print(f"And {counted(count, f'more {noun}')}, which --json lists.")


def _account(read: dict[str, Any]) -> Iterator[str]:
    different = counted(read["different"], "different query")
    yield f"Read {counted(read['statements'], 'statement')} with {different}, and used {read['used']:,}."
    left_out = {
        "Askrow's own": read["own"],
        "not queries": read["not_queries"],
        "not about tables and columns that Askrow has": read["unknown"],
        "refused by the guard": read["refused"],
        f"beyond the {MAX_QUERIES:,} that ran most": read["beyond_limit"],
    }
    if any(left_out.values()):
        yield f"Left out: {'; '.join(f'{count:,} {why}' for why, count in left_out.items() if count)}."
    yield from (f"  For example: {reason}" for reason in read["reasons"])
    if read["cut"]:
        yield f"Cut short or with macros, and so used only for tables and joins: {read['cut']:,}."


def _print_proposals(proposals: list[dict[str, Any]]) -> None:
    for one in proposals:
        if one["status"] == "waiting":
            out.print(inert(f"\nProposal {one['id']}: {_what(one['kind'], one['name'])}"), style="bold")
            out.print(inert("\n".join((*one["evidence"], "", one["toml"].rstrip()))))
    if waiting := next((one["id"] for one in proposals if one["status"] == "waiting"), None):
        out.print(
            f"\nA proposal does nothing until you paste it into askrow.toml or run `askrow learn --accept {waiting}`. "
            f"To turn one down, run `askrow learn --dismiss {waiting}`."
        )
    for one in proposals:
        if one["status"] != "waiting":
            out.print(inert(f"{one['status'].title()}: {one['id']}, {_what(one['kind'], one['name'])}."))
