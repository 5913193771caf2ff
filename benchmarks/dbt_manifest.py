"""How long a large dbt manifest takes to load, and a table's lineage to tell.

    python -m benchmarks.dbt_manifest MANIFEST [--models 5000]

MANIFEST is a real one with compiled SQL. Its nodes and their tests are repeated under new names until there are that
many models, and each model gets a table in SQLite.
"""

import argparse
import json
import math
import re
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.config.databases import DatabaseSettings
from agent.database.database import Database
from agent.database.lineage.account import lineage_of
from agent.database.rights import Rights

SECTIONS = ("nodes", "sources", "exposures", "semantic_models")


def models_of(manifest):
    return [one for one in manifest["nodes"].values() if one["resource_type"] == "model"]


def repeated(manifest, models):
    built = (*models_of(manifest), *manifest["sources"].values())
    # A name that is a key of the JSON is a column's.
    names = re.compile(rf'\b({"|".join(re.escape(one["name"]) for one in built)})\b(?!": )')
    text = json.dumps({section: list((manifest.get(section) or {}).values()) for section in SECTIONS})
    large = manifest | {section: {} for section in SECTIONS}
    for copy in range(math.ceil(models / len(models_of(manifest)))):
        for section, entries in json.loads(names.sub(rf"\1_{copy}", text)).items():
            for one in entries:
                for entity in one.get("entities") or ():
                    entity |= {"name": f"{entity['name']}_{copy}", "expr": entity["expr"] or entity["name"]}
                suffix = f".{copy}" if one["resource_type"] == "test" else ""
                large[section][one["unique_id"] + suffix] = one
    return large


@contextmanager
def timed(what):
    cpu, clock = time.process_time(), time.perf_counter()
    yield
    print(f"{what}: {time.process_time() - cpu:.2f} s of CPU, {time.perf_counter() - clock:.2f} s by the clock.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--models", type=int, default=5000)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        path, manifest = folder / "manifest.json", repeated(json.loads(options.manifest.read_bytes()), options.models)
        path.write_text(json.dumps(manifest))
        models = models_of(manifest)
        with closing(sqlite3.connect(folder / "wh.db")) as connection:
            tables = (
                f"CREATE TABLE {one['alias']} ({' TEXT, '.join(one['columns'] or ['id'])} TEXT)" for one in models
            )
            connection.executescript(f"BEGIN; {'; '.join(tables)}; COMMIT")
        deepest = max(models, key=lambda one: (len(one["depends_on"]["nodes"]), len(one["columns"])))["alias"]
        print(f"Models: {len(models):,}. Nodes: {len(manifest['nodes']):,}. File: {path.stat().st_size / 1e6:.0f} MB.")
        del manifest, models

        def started(dbt_manifest=path):
            settings = DatabaseSettings(url=f"sqlite:///{folder}/wh.db", dbt_manifest=dbt_manifest)
            return Database("wh", settings, home=folder)

        with timed("The schema alone"):
            started(None).refresh()
        with timed("The schema with the manifest"):
            (database := started()).refresh()
        with timed("Again, with the file unchanged"):
            database.refresh()
        with timed("One table's lineage"):
            lineage_of(database, Rights(), deepest)
        path.write_text("{")
        with timed("A restart with the file broken"):
            (database := started()).refresh()
        tables = database.schema(Rights()).tables
        described, joins = sum(bool(one.comment) for one in tables), sum(len(one.foreign_keys) for one in tables)
        print(f"Tables described after that: {described:,}. Joins: {joins:,}.")


if __name__ == "__main__":
    main()
