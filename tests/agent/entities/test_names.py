"""Building the index, keeping it fresh, and going on without it."""

import numpy as np

from agent.config.search import WeaviateSettings
from agent.core.errors import QueryTimeout
from agent.database.schema import TableId
from agent.entities.outcomes import NOT_CHECKED, Absent
from bot.demo.local.ports import free_port

ADD = "INSERT INTO employees (id, first_name, last_name) VALUES (99, 'Nancy', 'Gruenburg')"


def labels(report):
    return {source.label for source in report.sources}


def test_name_columns_are_found_with_no_settings(firm):
    assert labels(firm.names.refresh()) == {
        "teams.name",
        "employees.first_name + last_name",
        "employees.office",
        *(f"customers.{name}" for name in ("full_name", "country", "city", "status")),
        *(f"products.{name}" for name in ("title", "category")),
    }
    tables = {name: TableId("firm", "", name) for name in ("employees", "customers", "products")}
    assert [firm.names.person_columns(table) for table in tables.values()] == [
        ("first_name", "last_name"),
        ("full_name",),
        (),
    ]
    assert firm.names.name_columns(tables["products"])[0] == ("title",)


def test_changed_settings_take_effect_without_a_refresh(make_firm):
    assert make_firm().search("Dublin")[0].sure
    changed = make_firm("", add=["customers.code", "products.password"], skip=["*.city"])
    assert changed.search("AB 101")[0].value == "AB-101"
    assert changed.search("Dublin") == changed.search("Swordfish") == ()


def test_a_view_is_indexed_when_its_table_is_out_of_reach(make_firm):
    assert make_firm(database={"allow": ["staff"]}).search("Ismael Scyara")[0].columns[0].label == "staff.person"


def test_a_refresh_writes_only_what_changed_and_others_see_it(make_firm, weaviate_settings):
    firm, other = make_firm(weaviate=weaviate_settings), make_firm("", weaviate=weaviate_settings)
    assert other.search("Purchsing")[0].value == "Purchasing"
    report = firm.names.refresh()
    assert (report.added, report.removed) == (0, 0)
    firm.change("UPDATE teams SET name = 'Procurement' WHERE id = 1")
    report = firm.names.refresh()
    assert (report.added, report.removed) == (1, 1)
    assert other.search("Procurment")[0].value == "Procurement"
    assert "Purchasing" not in [candidate.value for candidate in other.search("Purchasing")]


def test_a_row_newer_than_the_index_is_found_when_typed_exactly(make_firm):
    firm = make_firm()
    firm.names.ensure()
    firm.change(ADD)
    assert firm.search("Gruenburg")[0].value == "Nancy Gruenburg"
    assert firm.link("what does nancy gruenburg earn").mentions[0].candidates[0].value == "Nancy Gruenburg"
    for typed in ("Gruenburg", "gruenburg"):
        assert firm.rows(firm.repair(f"SELECT id FROM employees WHERE last_name = '{typed}'").sql) == [(99,)]


def test_a_thing_newer_than_the_index_is_found_in_a_question(make_firm):
    firm = make_firm()
    firm.names.ensure()
    firm.change("INSERT INTO products (title) VALUES ('Zephyr Kite')")
    assert firm.link("How much is the Zephyr Kite?").mentions[0].candidates[0].value == "Zephyr Kite"


def test_a_row_that_is_gone_is_not_repaired_to(make_firm):
    firm = make_firm()
    firm.names.ensure()
    firm.change("DELETE FROM employees WHERE id = 1")
    assert isinstance(firm.repair("SELECT id FROM employees WHERE last_name = 'Scyara'"), Absent)


def test_a_new_process_notices_that_a_small_file_changed(make_firm):
    make_firm().names.ensure()
    assert make_firm("INSERT INTO teams VALUES (9, 'Logistics')").search("Logistcs")[0].value == "Logistics"


def test_the_index_of_one_url_is_never_served_for_another(make_firm, tmp_path, weaviate_settings):
    script = "CREATE TABLE teams (name TEXT); INSERT INTO teams VALUES ('{}')"
    shared = {"home": tmp_path / "home", "weaviate": weaviate_settings}
    one, other = (make_firm(script.format(name), folder=name, **shared) for name in ("Logistics", "Marketing"))
    assert one.search("Logistcs") and other.search("Marketng")
    assert one.search("Marketng") == other.search("Logistcs") == ()


def test_a_column_that_times_out_is_reported_and_keeps_its_values(make_firm, monkeypatch):
    firm = make_firm()
    before = firm.names.refresh()

    def too_slow(query, *, seconds):
        yield from ()
        raise QueryTimeout("stopped")

    monkeypatch.setattr(firm.databases["firm"], "stream", too_slow)
    after = firm.names.refresh()
    assert (after.values, after.removed) == (before.values, 0)
    assert "`column_seconds`" in after.problems[0]


def test_with_weaviate_down_queries_run_as_typed_with_a_note(make_firm):
    firm = make_firm(weaviate=WeaviateSettings(url=f"http://127.0.0.1:{free_port()}"))
    linking = firm.link("Is Scyara paid more than nancy or Rita Okafor?")
    assert linking.notes == (NOT_CHECKED,)
    assert {mention.text for mention in linking.mentions} == {"nancy", "Rita Okafor"}
    sql = "SELECT id FROM employees WHERE last_name = 'Scyara'"
    outcome = firm.repair(sql)
    assert (outcome.sql, outcome.notes) == (sql, (NOT_CHECKED,))


class KnowsFootwear:
    name = "test"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        rows = [
            np.random.default_rng(list(text.replace("footwear", "Shoes").encode())).normal(size=256) for text in texts
        ]
        return np.array([row / np.linalg.norm(row) for row in rows], np.float32)


def test_meaning_suggests_but_is_never_sure_and_sees_nothing_personal(make_firm):
    firm, embedder = make_firm(), KnowsFootwear()
    mentions = firm.link("How much footwear did Scyara and Zbigniewa sell?", embedder=embedder).mentions
    meant = mentions[-1].candidates[0]
    assert (mentions[-1].text, meant.value, meant.by_meaning, meant.sure) == ("footwear", "Shoes", True, False)
    assert not any(
        word in text.lower() for text in embedder.seen for word in ("scyara", "sciarra", "zbigniewa", "okafor")
    )
    outcome = firm.repair("SELECT id FROM products WHERE category = 'footwear'", embedder=embedder)
    assert isinstance(outcome, Absent) and outcome.options[0].label == "Shoes"
    later = KnowsFootwear()
    assert make_firm("").search("footwear", embedder=later)[0].value == "Shoes"
    assert later.seen == ["footwear"]


class KnowsPairs:
    """Gives each pair of words the cosine that the local model gives it, or for River a higher one."""

    name = "pairs"
    pairs = (("river", "Nile", 0.9), ("cuisine", "Cook", 0.67), ("footwear", "Shoes", 0.75))

    def embed(self, texts):
        rows = np.zeros((len(texts), 6), np.float32)
        for at, (word, value, cosine) in enumerate(self.pairs):
            rows[np.array(texts) == value, 2 * at] = 1
            rows[np.array(texts) == word, 2 * at : 2 * at + 2] = cosine, (1 - cosine**2) ** 0.5
        return rows


def test_a_word_of_the_schema_or_an_associate_is_no_mention(make_firm):
    firm = make_firm("CREATE TABLE rivers (name TEXT); INSERT INTO rivers VALUES ('Nile'), ('Cook'), ('Shoes')")
    mentions = firm.link("Which River has the best cuisine and footwear?", embedder=KnowsPairs()).mentions
    assert [(mention.text, mention.candidates[0].value) for mention in mentions] == [("footwear", "Shoes")]
