"""A compared value is checked however it is written, on each engine."""

from contextlib import closing

import pytest

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.config.names import NameSettings
from agent.core.question import Asker
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, rights_of
from agent.entities.names import Names
from agent.entities.outcomes import Absent, Repaired
from agent.pii.personal import PersonalColumns
from agent.retrieval.retriever import Retriever
from agent.search.embedded import EmbeddedIndex

LABELS = "('Open', 'Shipped', 'Returned')"
TYPES = {
    "postgresql": ("stage", "TEXT[]", "JSONB"),
    "duckdb": (f"ENUM{LABELS}", "TEXT[]", "JSON"),
    "mysql": (f"ENUM{LABELS}", "JSON", "JSON"),
    "sqlite": ("TEXT", "TEXT", "TEXT"),
}
ROWS = [
    (1, "'Leiden'", "Shipped", ["Wholesale", "Export"], '{"tier": "Gold", "box": {"size": "Large"}, "kg": 2}'),
    (2, "'Leiden'", "Open", ["Retail"], '{"tier": "Silver", "via": "Rail"}'),
    (3, "'Rotterdam'", "Shipped", ["Wholesale"], '{"tier": "Gold", "via": "RAIL"}'),
    (4, "NULL", "Open", ["Retail"], '{"tier": "Platinum", "gender": "Female"}'),
]
ROLES = {"leiden": RoleSettings(members=["leiden"], rows={"parcels": "town = 'Leiden'"})}


@pytest.fixture(scope="module")
def depot(any_database, tmp_path_factory):
    engine = any_database.engine
    if engine not in TYPES:
        pytest.skip("its types are not known")
    status, tags, extras = TYPES[engine]

    def array(members):
        return f"ARRAY{members}" if tags == "TEXT[]" else "'" + str(members).replace("'", '"') + "'"

    any_database.execute(
        *([f"CREATE TYPE stage AS ENUM {LABELS}"] if engine == "postgresql" else []),
        f"CREATE TABLE parcels (id INTEGER, town VARCHAR(20), status {status}, tags {tags}, extras {extras})",
        *(f"INSERT INTO parcels VALUES ({n}, {town}, '{s}', {array(t)}, '{e}')" for n, town, s, t, e in ROWS),
    )
    home = tmp_path_factory.mktemp("home")
    databases = Databases({"db": DatabaseSettings(url=any_database.url)}, ROLES)
    with closing(databases), closing(EmbeddedIndex(home)) as index:
        personal = PersonalColumns(databases)
        yield Depot(
            databases["db"],
            Names(databases, index, personal, NameSettings(), home),
            Retriever(databases, personal, home),
        )


class Depot:
    def __init__(self, database, names, retriever):
        self.database, self.names, self.retriever = database, names, retriever
        self.letter = database.dialect[0]

    def sql(self, condition):
        def path(key):
            forms = {"m": "JSON_UNQUOTE(JSON_EXTRACT(extras, '$.{}'))", "s": "json_extract(extras, '$.{}')"}
            return forms.get(self.letter, "(extras->>'{}')").format(key)

        sql = condition if condition.startswith(("SELECT", "WITH")) else f"SELECT id FROM parcels p WHERE {condition}"
        sql = sql.replace("TIER", path("tier")).replace("VIA", path("via"))
        return sql.replace("AS TEXT", "AS CHAR") if self.letter == "m" else sql

    def repair(self, condition, rights=UNRESTRICTED, question=""):
        return self.names.repair(self.database.check(self.sql(condition), rights), question)

    def ids(self, outcome):
        return sorted(row[0] for row in self.database.query(outcome.sql, UNRESTRICTED).rows)


# The letters are those of the engines that have the form: PostgreSQL, DuckDB, MySQL, SQLite.
CASES = [
    ("pdms", "CAST(town AS TEXT) = 'leiden'", [1, 2]),
    ("pd", "town::text IN ('leiden', 'Roterdam'::text)", [1, 2, 3]),
    ("pdms", "coalesce(town, '') <> 'leiden'", [3, 4]),
    ("pdms", "NOT lower(coalesce(town, '')) IN ('Leiden')", [3, 4]),
    ("pdms", "coalesce(town, 'nowhere') IN ('nowhere', 'rotterdam')", [3, 4]),
    ("pdm", "concat(town, '') = 'leiden'", [1, 2]),
    ("pdms", "substr(town, 1, 3) = 'rot'", [3]),
    ("pdms", "nullif(town, 'leiden') IS NULL", [1, 2, 4]),
    ("pd", "town IS DISTINCT FROM 'leiden'", [3, 4]),
    ("pdms", "town NOT LIKE 'leid%'", [3]),
    ("pdms", "(town, id) = ('leiden', 2)", [2]),
    ("pdm", "trim(LEADING 'L' FROM town) = 'EIDEN'", [1, 2]),
    ("pd", "town <> ALL(ARRAY['leiden'])", [3]),
    ("pd", "starts_with(town, 'leid')", [1, 2]),
    ("pd", "array_to_string(tags, ',') LIKE '%wholesale%'", [1, 3]),
    ("pdms", "lower(TIER) = upper('gold')", [1, 3]),
    ("pdms", "CASE status WHEN 'Mislaid' THEN 1 WHEN 'open' THEN 2 END = 2", [2, 4]),
    ("p", "SELECT id FROM parcels, jsonb_each_text(extras) e WHERE e.value = 'silver'", [2]),
    ("p", "EXISTS (SELECT 1 FROM unnest(p.tags) t WHERE t = 'export')", [1]),
    ("pdms", "status = 'shipped'", [1, 3]),
    ("pdms", "status IN ('shiped', 'Mislaid')", [1, 3]),
    ("pdms", "status <> 'Mislaid'", [1, 2, 3, 4]),
    ("pdm", "status = 'returned'", []),
    ("p", "status = 'shipped'::stage", [1, 3]),
    ("pdms", "TIER = 'gold'", [1, 3]),
    ("pds", "extras->>'tier' = 'gold'", [1, 3]),
    ("pdms", "'Platinun' = TIER", [4]),
    ("pdms", "TIER LIKE '%silv%'", [2]),
    ("pdms", "VIA = 'rail'", [2, 3]),
    ("pdms", "'Rail' = VIA", [2, 3]),
    ("pdms", "coalesce(VIA, '') <> 'rail'", [1, 4]),
    ("m", "JSON_EXTRACT(extras, '$.tier') = 'gold'", [1, 3]),
    ("m", "JSON_VALUE(extras, '$.tier') = 'gold'", [1, 3]),
    ("pds", "extras->'box'->>'size' = 'large'", [1]),
    ("p", "extras #>> '{box,size}' = 'large'", [1]),
    ("p", """extras @> '{"tier": "gold", "box": {"size": "large"}}'""", [1]),
    ("p", """extras->'tier' = '"gold"'""", [1, 3]),
    ("p", "extras ? 'Via'", [2, 3]),
    ("pd", "'wholesale' = ANY(tags)", [1, 3]),
    ("pd", "'wholesale' <> ALL(tags)", [2, 4]),
    ("pd", "tags @> ARRAY['wholesale', 'export']", [1]),
    ("pd", "tags && ARRAY['retail', 'export']", [1, 2, 4]),
    ("pd", "tags[1] = 'retail'", [2, 4]),
    ("p", "tags @> '{wholesale}'", [1, 3]),
    ("p", "town = ANY('{leiden,rotterdam}')", [1, 2, 3]),
    ("d", "list_contains(tags, 'wholesale')", [1, 3]),
    ("m", """JSON_CONTAINS(tags, '"wholesale"')""", [1, 3]),
    ("s", "EXISTS (SELECT 1 FROM json_each(p.tags) WHERE value = 'wholesale')", [1, 3]),
    ("s", "'wholesale' IN (SELECT value FROM json_each(tags))", [1, 3]),
    ("pd", "SELECT id FROM parcels, unnest(tags) AS t(tag) WHERE tag = 'wholesale'", [1, 3]),
    ("pd", "SELECT id FROM (SELECT id, unnest(tags) AS tag FROM parcels) t WHERE tag = 'export'", [1]),
    ("pdms", "CASE town WHEN 'leiden' THEN 1 WHEN 'Roterdam' THEN 2 END = 2", [3]),
    ("pdms", "CASE VIA WHEN 'rail' THEN 1 ELSE 0 END = 1", [2, 3]),
    ("pd", "SELECT id FROM parcels JOIN (VALUES ('leiden'), ('Roterdam')) v(t) ON v.t = town", [1, 2, 3]),
    ("pds", "WITH v(town) AS (VALUES ('leiden')) SELECT id FROM parcels JOIN v USING (town)", [1, 2]),
    ("pdms", "town IN (SELECT 'leiden' UNION ALL SELECT 'rotterdam')", [1, 2, 3]),
    ("pdms", "WITH t AS (SELECT id, TIER AS tier FROM parcels) SELECT id FROM t WHERE tier = 'gold'", [1, 3]),
    ("pdms", "SELECT id FROM parcels GROUP BY id HAVING max(town) = 'rotterdam'", [3]),
]


@pytest.mark.parametrize(("engines", "condition", "expected"), CASES, ids=[case[1] for case in CASES])
def test_the_right_rows(depot, engines, condition, expected):
    if depot.letter not in engines:
        pytest.skip("this engine lacks the form")
    outcome = depot.repair(condition)
    assert isinstance(outcome, Repaired), outcome
    assert depot.ids(outcome) == expected, outcome
    assert not any("not checked" in note for note in outcome.notes)


def test_a_value_is_found_among_more_than_can_be_read(make_firm):
    rows = ", ".join(f"""('{{"lot": "Lot {chr(65 + n)}"}}')""" for n in range(26))
    firm = make_firm(f"CREATE TABLE bins (extras TEXT); INSERT INTO bins VALUES {rows}", database={"max_rows": 5})
    assert firm.rows(firm.repair("SELECT count(*) FROM bins WHERE extras->>'lot' = 'lot z'").sql) == [(1,)]
    assert "not checked" in firm.repair("SELECT count(*) FROM bins WHERE extras->>'lot' = 'attic'").notes[0]


def test_a_joined_name_that_is_excluded_keeps_rows_with_a_missing_part(firm):
    name = "coalesce(first_name, '') || ' ' || coalesce(last_name, '')"
    outcome = firm.repair(f"SELECT count(*) FROM employees WHERE {name} <> 'nancy gruenberg'")
    assert firm.rows(outcome.sql) == [(15,)]


def test_only_the_text_is_replaced_and_a_slip_is_shown(depot):
    outcome = depot.repair("coalesce( town,'' ) <> 'Roterdam'")
    assert outcome.sql.replace(" ", "").lower().endswith("coalesce(town,'')<>'rotterdam'")
    assert [(one.mention, one.value) for one in outcome.repairs] == [("Roterdam", "Rotterdam")]


def test_an_absent_value_is_said_with_the_stored_ones(depot):
    outcome = depot.repair("TIER = 'Bronze'")
    assert isinstance(outcome, Absent)
    assert "“Bronze” in “tier” in the extras column of parcels" in outcome.text
    assert [2] in [depot.ids(option) for option in outcome.options]


def test_what_cannot_be_checked_is_said(depot):
    outcome = depot.repair("SELECT a.id FROM parcels a, parcels b WHERE replace(a.town, b.town, '') = 'leiden'")
    assert "were not checked" in outcome.notes[0]


def test_labels_and_dates_of_the_query_itself_raise_no_note(depot):
    condition = "CASE WHEN id > 2 THEN 'late' ELSE 'early' END = 'late' AND CAST(id AS TEXT) <> '9'"
    assert depot.repair(condition) == Repaired(depot.database.check(depot.sql(condition), UNRESTRICTED).sql)


MEMBERSHIPS = {
    "p": ["'{}' = ANY(tags)", "tags @> ARRAY['{}']", "tags @> '{{{}}}'"],
    "d": ["list_contains(tags, '{}')", "'{}' = ANY(tags)", "list_has_any(tags, ['{}'])"],
    "m": ["""JSON_CONTAINS(tags, '"{}"')"""],
    "s": ["'{}' IN (SELECT value FROM json_each(tags))"],
}


@pytest.mark.parametrize(
    ("question", "written", "read"),
    [
        ("Which parcels are Wholsale?", "Wholesale", [("Wholsale", "Wholesale")]),
        ("which are for the wholsale trade?", "wholesale", [("wholsale", "Wholesale")]),
        ("Which parcels are wholesale?", "Wholesale", []),
        ("Which are exports?", "Export", []),
        ("Which were exported, says the expert?", "Export", []),
        ("Which go abroad?", "Export", []),
    ],
)
def test_a_member_that_the_model_spelled_right_for_the_asker_is_told(depot, question, written, read):
    for form in MEMBERSHIPS[depot.letter]:
        repairs = depot.repair(form.format(written), question=question).repairs
        assert [(each.mention, each.value) for each in repairs] == read, form


def test_so_is_a_value_in_json(depot):
    [repair] = depot.repair("TIER = 'Platinum'", question="Which are Platinun?").repairs
    assert (repair.mention, repair.value, repair.columns) == ("Platinun", "Platinum", ("extras",))


def test_a_hidden_row_is_never_offered(depot):
    outcome = depot.repair("TIER = 'Platinun'", rights_of(Asker(id="leiden"), ROLES))
    assert isinstance(outcome, Absent)
    assert "Platinum" not in repr(outcome)


def test_the_model_is_told_keys_members_and_labels(depot):
    depot.retriever.refresh()
    text = depot.retriever.ground("parcels", UNRESTRICTED).text
    assert "$.tier ('Gold', 'Platinum', 'Silver')" in text
    assert "$.box.size ('Large')" in text
    assert "$.kg" in text
    assert "'Export', 'Retail', 'Wholesale'" in text
    assert "Female" not in text
    assert depot.letter == "s" or "'Open', 'Shipped', 'Returned'" in text


def test_the_model_is_told_nothing_hidden(depot, monkeypatch):
    monkeypatch.setattr("agent.retrieval.profiles._TABLE_SECONDS", 30)
    narrowed = depot.retriever.ground("parcels", rights_of(Asker(id="leiden"), ROLES)).text
    assert "$.tier ('Gold', 'Silver')" in narrowed
    assert not any(word in narrowed for word in ("Platinum", "gender", "Returned"))
    closed = depot.retriever.ground("parcels", UNRESTRICTED, values=False).text
    assert not any(word in closed for word in ("Gold", "tier", "Shipped", "Retail"))
