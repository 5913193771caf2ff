"""Detection of personal columns against a model-labelled list, on the SQLite databases of a folder."""

import argparse
import time
import tomllib
from contextlib import closing
from pathlib import Path

from agent.config.databases import DatabaseSettings
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.pii.personal import PersonalColumns


def read_labels():
    """By database and table, the personal columns."""
    labels = tomllib.loads((Path(__file__).parent / "personal_labels.toml").read_text(encoding="utf-8"))
    return {name: {table: columns.split() for table, columns in tables.items()} for name, tables in labels.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds hr.sqlite, chinook.sqlite and so on")
    folder = parser.parse_args().folder
    details = []
    print(f"{'database':16}{'columns':>8}{'personal':>10}{'found':>7}{'false alarms':>14}{'seconds':>9}")
    for name, tables in read_labels().items():
        settings = DatabaseSettings(url=f"sqlite:///{folder.resolve() / name}.sqlite")
        with closing(Databases({name: settings}, {})) as databases:
            columns = sum(len(table.columns) for table in databases[name].schema(UNRESTRICTED).tables)
            started = time.perf_counter()
            found = {column.label for column in PersonalColumns(databases).all()}
            seconds = time.perf_counter() - started
        wanted = {f"{table}.{column}" for table, names in tables.items() for column in names}
        print(f"{name:16}{columns:8}{len(wanted):10}{len(wanted & found):7}{len(found - wanted):14}{seconds:9.2f}")
        details += [f"missed in {name}: {column}" for column in sorted(wanted - found)]
        details += [f"false alarm in {name}: {column}" for column in sorted(found - wanted)]
    print("", *details, sep="\n")


if __name__ == "__main__":
    main()
