"""What Oracle's dictionary says. Its ALL_ views list only what the account has some right to."""

from collections import defaultdict
from functools import partial
from typing import Any

from agent.core.errors import SetupError
from agent.database.engines.catalogs import chosen_schemas, with_what_views_read
from agent.database.engines.engine import Engine
from agent.database.engines.history import PastQuery, is_tag
from agent.database.engines.listing import Listing
from agent.database.engines.states import TableState
from agent.database.schema import Reading, Table, TableId

_DEFAULT = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"
_PEOPLES = "(SELECT username FROM all_users WHERE oracle_maintained = 'N')"
_PLACE = f"""
SELECT {_DEFAULT}, (SELECT count(*) FROM all_objects WHERE owner = {_DEFAULT} AND object_type IN ('TABLE', 'VIEW'))
FROM dual
"""
# The tables behind indexes, nested columns and the logs of materialised views repeat rows outside any rule.
_TABLES = r"""
SELECT t.owner, t.table_name, c.comments FROM all_tables t
LEFT JOIN all_tab_comments c ON c.owner = t.owner AND c.table_name = t.table_name
WHERE (0, t.owner) IN ({owners}) AND t.dropped = 'NO' AND t.nested = 'NO' AND t.secondary = 'N' AND t.iot_name IS NULL
    AND NOT REGEXP_LIKE(t.table_name, '^(MLOG|RUPD)\$_')
"""
_MATERIALISED = "SELECT owner, mview_name, query FROM all_mviews WHERE (0, owner) IN ({owners})"
_VIEWS = """
SELECT v.owner, v.view_name, c.comments, v.text FROM all_views v
LEFT JOIN all_tab_comments c ON c.owner = v.owner AND c.table_name = v.view_name WHERE (0, v.owner) IN ({owners})
"""
_COLUMN = "c.column_name, c.data_type, c.char_length, c.data_precision, c.data_scale, c.nullable, m.comments"
_COMMENT = """
LEFT JOIN all_col_comments m ON m.owner = c.owner AND m.table_name = c.table_name AND m.column_name = c.column_name"""
# An invisible column has no number, and is not in `SELECT *`.
_COLUMNS = f"""
SELECT c.owner, c.table_name, {_COLUMN} FROM all_tab_columns c {_COMMENT}
WHERE (0, c.owner) IN ({{owners}}) AND c.column_id IS NOT NULL ORDER BY c.column_id
"""
_SYNONYMS = f"""
SELECT s.owner, s.synonym_name, s.table_owner, s.table_name, {_COLUMN}
FROM all_synonyms s JOIN all_tab_columns c ON c.owner = s.table_owner AND c.table_name = s.table_name {_COMMENT}
WHERE (0, s.owner) IN ({{owners}}) AND s.db_link IS NULL AND s.table_owner IN {_PEOPLES} AND c.column_id IS NOT NULL
ORDER BY c.column_id
"""
_KEYS = """
SELECT k.owner, k.table_name, k.constraint_name, k.constraint_type, t.owner, t.table_name, c.column_name, t.column_name
FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
LEFT JOIN all_cons_columns t ON t.owner = k.r_owner AND t.constraint_name = k.r_constraint_name
    AND t.position = c.position
WHERE (0, k.owner) IN ({owners}) AND k.constraint_type IN ('P', 'U', 'R') ORDER BY k.constraint_name, c.position
"""
# The counts of changes begin anew when statistics are gathered, and a standby does not keep them.
_STATES = f"""
SELECT {_DEFAULT}, t.owner, t.table_name, t.num_rows, t.avg_row_len,
    CASE WHEN t.monitoring = 'YES' AND SYS_CONTEXT('USERENV', 'DATABASE_ROLE') = 'PRIMARY' THEN 1 ELSE 0 END,
    o.last_ddl_time, t.last_analyzed, m.changes, m.latest
FROM all_tables t JOIN all_objects o ON o.owner = t.owner AND o.object_name = t.table_name AND o.object_type = 'TABLE'
LEFT JOIN (
    SELECT x.table_owner, x.table_name, sum(x.inserts + x.updates + x.deletes) AS changes, max(x.timestamp) AS latest
    FROM all_tab_modifications x GROUP BY x.table_owner, x.table_name
) m ON m.table_owner = t.owner AND m.table_name = t.table_name
WHERE t.owner IN {_PEOPLES}
"""
# This is what the server has in memory. The longer history of AWR needs a licence, even to be read.
_HISTORY = f"""
SELECT sql_fulltext, executions, module FROM v$sqlarea
WHERE command_type = 3 AND executions > 0 AND parsing_schema_name IN {_PEOPLES}
"""
_WRITING = "privilege IN ('INSERT', 'UPDATE', 'DELETE', 'ALTER')"
_POWERS = f"""
SELECT privilege FROM session_privs
WHERE privilege NOT IN ('CREATE SESSION', 'SELECT ANY TABLE', 'READ ANY TABLE', 'SET CONTAINER')
UNION SELECT privilege FROM user_tab_privs_recd WHERE {_WRITING}
UNION SELECT privilege FROM role_tab_privs WHERE {_WRITING}
UNION SELECT 'it owns tables' FROM user_tables
"""


def read(engine: Engine) -> Reading:
    [(default, owned)] = engine.ask(_PLACE)
    users = engine.ask("SELECT username, oracle_maintained FROM all_users")
    existing = [name for name, is_oracles in users if is_oracles == "N" or name == default]
    # An account that only reads owns nothing, and is there for what others have granted it.
    schemas = [default] if owned else existing
    if wanted := engine.settings.schemas:
        schemas = chosen_schemas(engine.name, wanted, [name for name, _ in users], engine.dialect)
    tables = with_what_views_read(partial(_tables, engine, default), schemas, existing, default, engine.dialect)
    return Reading(tables, default, (engine.url.database or "").partition("/")[0])


def _tables(engine: Engine, default: str, schemas: list[str]) -> list[Table]:
    def rows(sql: str) -> list[Any]:
        # A list of pairs may be longer than the 1,000 that a plain one may.
        return engine.ask(sql.format(owners=", ".join(f"(0, :{at})" for at in range(1, len(schemas) + 1))), schemas)

    listing = Listing(engine.name, default)
    materialised = {(owner, name): text or "" for owner, name, text in rows(_MATERIALISED)}
    for owner, name, comment in rows(_TABLES):
        listing.add_table(owner, name, comment, materialised.get((owner, name)))
    for owner, name, comment, text in rows(_VIEWS):
        listing.add_table(owner, name, comment, text or "")
    for owner, name, column, *kind, nullable, comment in rows(_COLUMNS):
        listing.add_column(owner, name, column, _spelled(*kind), nullable != "N", comment)
    synonyms = set()
    for owner, name, target_owner, target, column, *kind, nullable, comment in rows(_SYNONYMS):
        if name == target and target_owner in schemas:
            continue  # The table itself is found by that name.
        if (owner, name) not in synonyms:
            synonyms.add((owner, name))
            # As a view, so that the rules about its table reach it.
            listing.add_table(owner, name, "", f'SELECT * FROM "{target_owner}"."{target}"')
        listing.add_column(owner, name, column, _spelled(*kind), nullable != "N", comment)
    keys = defaultdict(list)
    for *key, ours, theirs in rows(_KEYS):
        keys[tuple(key)].append((ours, theirs))
    for (owner, name, _, kind_of_key, target_owner, target), pairs in keys.items():
        if kind_of_key != "R":
            listing.add_unique(owner, name, [pair[0] for pair in pairs], primary=kind_of_key == "P")
        elif target:  # The account may have no right to it.
            listing.add_foreign_key(owner, name, [p[0] for p in pairs], target_owner, target, [p[1] for p in pairs])
    return listing.tables()


def _spelled(kind: str | None, length: int | None, precision: int | None, scale: int | None) -> str:
    if kind == "NUMBER" and scale is not None:
        return f"NUMBER({precision or 38}, {scale})" if scale else f"NUMBER({precision or 38})"
    return f"{kind}({length})" if length and "CHAR" in (kind or "") else kind or ""


def states(engine: Engine) -> dict[TableId, TableState]:
    return {
        TableId(engine.name, "" if owner == default else owner, name): TableState(
            " ".join(map(str, marks)) if is_counted else "", rows, rows * width if rows and width else None
        )
        for default, owner, name, rows, width, is_counted, *marks in engine.ask_if_allowed(_STATES)
    }


def past_queries(engine: Engine) -> list[PastQuery]:
    if not (rows := engine.ask_if_allowed(_HISTORY)):
        [(account,)] = engine.ask("SELECT USER FROM dual")
        raise SetupError(
            f"The account for the database {engine.name} may not read past queries. "
            f"Have its owner run GRANT SELECT ON SYS.V_$SQLAREA TO {account}."
        )
    return [PastQuery(text, runs, own=is_tag(module)) for text, runs, module in rows if text]


def powers(engine: Engine) -> list[str]:
    return sorted(power for (power,) in engine.ask(_POWERS))[:12]
