"""Reference queries that other people wrote, each with a database to run on."""

import ast
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import psycopg

from agent.evaluation.cases import read_cases
from tests.support.database_fixtures import PostgreSQLServer

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Case:
    name: str
    question: str
    sql: str
    url: str
    dialect: str
    run: Callable[[str], Rows]
    """Straight through the driver, with none of Askrow in between."""


def spider(folder: Path, stack: ExitStack) -> Iterator[Case]:
    """Each distinct query of the dev set once, on SQLite."""
    cases = read_cases(folder / "dev.jsonl")
    questions = {(case.database, turn.sql): turn.question for case in cases for turn in case.turns if turn.sql}
    for number, ((database, sql), question) in enumerate(sorted(questions.items()), 1):
        path = (folder / "databases" / f"{database}.sqlite").resolve()

        def run(sql: str, path: Path = path) -> Rows:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
                connection.text_factory = lambda raw: raw.decode(errors="replace")
                return connection.execute(sql).fetchall()

        yield Case(f"{database} {number}", question, sql, f"sqlite:///{path}", "sqlite", run)


def tpc(name: str, checkout: Path, stack: ExitStack) -> Iterator[Case]:
    """On DuckDB. Dates get their type, and a table's first column is its key if it is unique."""
    folder = checkout / "tests/fixtures/optimizer" / name
    path = Path(stack.enter_context(TemporaryDirectory())) / "tpc.duckdb"
    with duckdb.connect(path) as connection:
        for table, columns in _schema(checkout, name).items():
            dates = {column for column in columns if column.endswith("date") and column != "c_last_review_date"}
            types = columns | dict.fromkeys(dates, "date")
            read = "read_csv(?, delim = '|', header = true, columns = ?)"
            connection.execute(f"CREATE TABLE {table} AS FROM {read}", [str(folder / f"{table}.csv.gz"), types])
            key = next(iter(columns))
            if connection.execute(f"SELECT count(DISTINCT {key}) = count(*) FROM {table}").fetchall() == [(True,)]:
                connection.execute(f"ALTER TABLE {table} ADD PRIMARY KEY ({key})")

    # One process cannot open a file with two sets of options.
    own = stack.enter_context(duckdb.connect(shutil.copy(path, path.with_stem("own")), read_only=True))

    def run(sql: str) -> Rows:
        return own.execute(sql).fetchall()

    # Each query is followed by what sqlglot's optimizer makes of it.
    statements = re.sub(r"(?m)^(?:--|#).*\n", "", (folder / f"{name}.sql").read_text()).split(";")
    for number, sql in enumerate(statements[:-1:2], 1):
        yield Case(f"{name} {number}", "Run the report.", sql.strip(), f"duckdb:///{path}", "duckdb", run)


def _schema(checkout: Path, name: str) -> dict[str, dict[str, str]]:
    wanted = f"{name.replace('-', '').upper()}_SCHEMA"
    [schema] = (
        ast.literal_eval(node.value)
        for node in ast.parse((checkout / "tests/helpers.py").read_text()).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == wanted
    )
    return dict(schema)


def pgexercises(checkout: Path, stack: ExitStack) -> Iterator[Case]:
    """The answer to each exercise that only reads, and the other answers in its discussion, on a new PostgreSQL."""
    server = PostgreSQLServer(Path(stack.enter_context(TemporaryDirectory())))
    server.start()
    stack.callback(server.stop)
    url = server.new_database().url
    _restore((checkout / "database/clubdata.sql").read_text(), url)

    def run(sql: str) -> Rows:
        with psycopg.connect(url, options="-c default_transaction_read_only=on") as connection:
            return connection.execute(sql.encode()).fetchall()

    for path in sorted(checkout.glob("questions/*/*.ex")):
        _, *pieces = re.split(r"(?m)^\|([A-Z]+)\|\s*$", path.read_text())
        fields = dict(zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))
        others = re.findall(r"(?s)<sql>\s*(.*?)\s*</sql>", fields["ANSWER"])
        for number, sql in enumerate(dict.fromkeys([fields["QUERY"], *others]), 1):
            if path.parent.name != "updates" and re.match(r"(?i)select|with", sql):
                name = f"{path.parent.name}/{path.stem.partition('-')[2]} {number}"
                yield Case(name, fields["QUESTION"], sql, url, "postgres", run)


def _restore(dump: str, url: str) -> None:
    """The dump's tables, rows and keys, without its accounts."""
    with psycopg.connect(url) as connection:
        connection.execute("CREATE SCHEMA cd; SET search_path = cd")
        for statement, rows in re.findall(
            r"(?ms)^((?:CREATE TABLE|ALTER TABLE|COPY) .*?;)\n(?:(?<=stdin;\n)(.*?)^\\\.)?", dump
        ):
            if rows:
                with connection.cursor().copy(statement) as copy:
                    copy.write(rows)
            else:
                connection.execute(statement)
        connection.execute("ANALYZE")
