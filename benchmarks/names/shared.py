"""Name matching over one SQLite file, as the product wires it."""

import json
import sqlite3
from contextlib import closing

from agent.config.databases import DatabaseSettings
from agent.config.names import NameSettings
from agent.config.search import WeaviateSettings
from agent.database.databases import Databases
from agent.entities.names import Names
from agent.pii.personal import PersonalColumns
from agent.search.opening import open_index


class Matcher:
    def __init__(self, path, home, weaviate=""):
        self.path = path
        self.databases = Databases({"main": DatabaseSettings(url=f"sqlite:///{path}")}, {})
        self.index = open_index(home, WeaviateSettings(url=weaviate, seconds=30))
        self.names = Names(self.databases, self.index, PersonalColumns(self.databases), NameSettings(), home)

    def close(self):
        self.index.close()
        self.databases.close()


def cases(path):
    return [json.loads(line) for line in lines(path)]


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def make_table(path, table, columns, rows):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {' TEXT, '.join(columns)} TEXT)")
        connection.executemany(f"INSERT INTO {table} VALUES (NULL{', ?' * len(columns)})", rows)


def percent(part, whole):
    return f"{100 * part / whole:.1f}%"


def milliseconds(seconds):
    ordered = sorted(seconds)
    return f"{1000 * ordered[len(ordered) // 2]:.1f} / {1000 * ordered[len(ordered) * 95 // 100]:.1f}"


def slip(text, generator):
    """One letter left out, added, changed, or swapped with the next, anywhere in the text."""
    at = generator.choice([at for at, letter in enumerate(text) if letter.isalpha()])
    letter = generator.choice("abcdefghijklmnopqrstuvwxyz")
    letter = letter.upper() if text[at].isupper() else letter
    before, here, after = text[:at], text[at], text[at + 1 :]
    return before + generator.choice([after, here + letter + after, letter + after, after[:1] + here + after[1:]])
