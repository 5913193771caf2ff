"""Whether repair mends slips, and leaves absent values alone. Each trial is a real query on a real database."""

import random
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing

from agent.database.rights import UNRESTRICTED
from agent.entities.outcomes import Repaired
from agent.text.keys import keys
from benchmarks.names.shared import Matcher, milliseconds, percent, slip

PERSON = ("first_name", "last_name")
COLUMNS = {
    "hr": [
        *(("employees", columns) for columns in (PERSON, ("first_name",), ("last_name",))),
        ("departments", ("department_name",)),
        ("jobs", ("job_title",)),
        ("locations", ("city",)),
        ("countries", ("country_name",)),
    ],
    "chinook": [
        ("Customer", ("FirstName", "LastName")),
        *(("Customer", (column,)) for column in ("LastName", "City", "Country")),
        *((table, ("Name",)) for table in ("Artist", "Track", "Genre")),
        ("Album", ("Title",)),
    ],
    "sakila": [
        *((table, columns) for table in ("customer", "actor") for columns in (PERSON, ("first_name",), ("last_name",))),
        ("city", ("city",)),
        ("country", ("country",)),
        ("address", ("district",)),
        ("film", ("title",)),
        ("category", ("name",)),
    ],
    "northwind": [("Products", ("ProductName",)), *(("Customers", (name,)) for name in ("CompanyName", "ContactName"))],
    "adventureworks": [
        ("Person", ("FirstName", "LastName")),
        ("Employee", ("JobTitle",)),
        *((table, ("Name",)) for table in ("Product", "Store", "CountryRegion")),
    ],
}


def repairs(databases, home, indexes, most, seed, misses):
    yield "Repair", "Absent values", "Repaired to another", "Slips", "Repaired rightly", "Wrongly", "ms, p50 / p95"
    for label, url in indexes.items():
        counts, seconds, generator = Counter(), [], random.Random(seed)
        for name, places in COLUMNS.items():
            copy = shutil.copyfile(databases / f"{name}.sqlite", home / f"{name}.{len(url)}.sqlite")
            with closing(sqlite3.connect(copy, isolation_level=None)) as connection:
                _make_editable(connection)
                with closing(Matcher(copy, home, url)) as matcher:
                    matcher.names.ensure()
                    for table, columns in places:
                        column = _Column(matcher, connection, table, columns, seconds)
                        column.try_out(counts, generator, most, misses)
        yield (
            label,
            f"{counts['absent']:,}",
            f"{100 * counts['replaced'] / counts['absent']:.2f}%",
            f"{counts['slips']:,}",
            percent(counts["right"], counts["slips"]),
            percent(counts["wrong"], counts["slips"]),
            milliseconds(seconds),
        )


def _make_editable(connection):
    connection.execute("PRAGMA synchronous = OFF")
    for (trigger,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
        connection.execute(f'DROP TRIGGER "{trigger}"')


class _Column:
    def __init__(self, matcher, connection, table, columns, seconds):
        self.matcher, self.connection, self.seconds = matcher, connection, seconds
        self.table, self.columns = table, columns
        self.rows = {}
        for rowid, *parts in connection.execute(f"SELECT rowid, {', '.join(columns)} FROM {table} ORDER BY 1"):
            if all(parts) and sum(map(str.isalpha, parts[-1])) > 1:
                # Spellings of one value, such as Dazed And Confused and Dazed and Confused, are removed together.
                self.rows.setdefault(_letters(" ".join(parts)), []).append((rowid, tuple(parts)))

    def try_out(self, counts, generator, most, misses):
        for letters in generator.sample(sorted(self.rows), min(most, len(self.rows))):
            parts = self.rows[letters][0][1]
            at = generator.randrange(len(parts))
            typed = (*parts[:at], slip(parts[at], generator), *parts[at + 1 :])
            if _letters(" ".join(typed)) not in self.rows:
                found = self._repaired(typed)
                verdict = "asked" if not found else "right" if letters in found else "wrong"
                counts.update(["slips", verdict])
                if verdict != "right":
                    misses(" ".join(typed), " ".join(parts), verdict)
            update = f"UPDATE {self.table} SET {' = ?, '.join(self.columns)} = ? WHERE rowid = ?"
            self.connection.executemany(update, [(*[f"#{n}"] * len(parts), n) for n, _ in self.rows[letters]])
            found = self._repaired(parts)
            self.connection.executemany(update, [(*stored, n) for n, stored in self.rows[letters]])
            # James, removed from the given names, may still be someone's surname.
            counts.update(["absent", "replaced" if found - {letters} else "kept"])
            if found - {letters}:
                misses(" ".join(parts), "absent", found)

    def _repaired(self, parts):
        """The values that the repaired query finds. The question is about all who bear the name."""
        database = self.matcher.databases["main"]
        tests = (f"{column} = {database.literal(part)}" for column, part in zip(self.columns, parts, strict=True))
        query = database.check(f"SELECT * FROM {self.table} WHERE {' AND '.join(tests)}", UNRESTRICTED)
        started = time.perf_counter()
        outcome = self.matcher.names.repair(query, f"List those named {' '.join(parts)}", everyone=True)
        self.seconds.append(time.perf_counter() - started)
        if not isinstance(outcome, Repaired) or not outcome.repairs:
            return set()
        checked = database.check(outcome.sql, UNRESTRICTED)
        texts = [node.name for node in checked.tree.walk(bfs=False) if node.is_string]
        return {_letters(" ".join(texts[at : at + len(parts)])) for at in range(0, len(texts), len(parts))}


def _letters(text):
    return "".join(keys(text))
