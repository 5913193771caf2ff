from contextlib import closing
from datetime import date

from agent.config.databases import DatabaseSettings
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId
from agent.pii.personal import PersonalColumns
from agent.retrieval.retriever import Retriever


def test_awkward_names_are_profiled_and_shown_as_the_engine_needs(any_database, tmp_path):
    mark = "`" if any_database.engine == "mysql" else '"'
    table, group, due = (f"{mark}{name}{mark}" for name in ("Open Parcels", "group", "Due %"))
    rows = ", ".join(f"('{'rare' if n == 599 else '50%'}', '2024-03-{n % 28 + 1:02}')" for n in range(600))
    any_database.execute(f"CREATE TABLE {table} ({group} VARCHAR(9), {due} DATE)", f"INSERT INTO {table} VALUES {rows}")
    try:
        with closing(Databases({"db": DatabaseSettings(url=any_database.url)}, {})) as databases:
            retriever = Retriever(databases, PersonalColumns(databases), tmp_path)
            grounding = retriever.ground("open parcels", UNRESTRICTED)
            found = retriever.date_range(ColumnId(grounding.focus[0].id, "Due %"), UNRESTRICTED)
    finally:
        any_database.execute(f"DROP TABLE {table}")
    assert f"TABLE {table}\n {group} VARCHAR -- values '50%', 'rare'".casefold() in grounding.text.casefold().replace(
        "character varying", "varchar"
    )
    assert found == (date(2024, 3, 1), date(2024, 3, 28))
