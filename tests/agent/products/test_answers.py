import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from agent.core.errors import BadQuery, Restricted, SetupError, Unavailable
from agent.core.question import Asker, Question
from agent.flows.products.hits import find_hits
from agent.products.filters import Filter
from bot.cli.main import askrow
from tests.support.scripted_model import tool

BUYERS = {"buyers": {"members": ["BUYER"]}, "everyone": {"hide": ["products.buying_notes", "products.cost"]}}
WITH_NOTES = {"text": ["title", "description", "buying_notes"]}


def wish(text, *filters, kind=""):
    return {"text": text, "kind": kind, "filters": [Filter.parse(each).model_dump() for each in filters]}


def search(*requests):
    return tool("search_catalogue", requests=list(requests))


def titles(answer, part=0):
    return {row[0] for row in answer.parts[part].table.rows}


def hits(thread, text, *where, user="U1", embedder=None):
    found, _ = find_hits(thread.agent, "products", text, where, thread.agent.rights(Asker(id=user)), embedder, 10)
    return [hit.row["id"] for hit in found]


def change(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def test_only_rows_within_the_filters_return_and_the_query_reruns_to_them(browse, model):
    thread = browse()
    model.say(search(wish("heels", "gender=F", "heel_height_in>2")))
    answer = thread.ask("Women's heels over 2 inches")
    [part] = answer.parts
    assert titles(answer) == {"Gala Pump", "Block Pump"}
    assert part.filters == ("gender is F", "heel height in is over 2")
    assert "heel_height_in (number, 2 to 3.5)" in model.sent
    assert thread.agent.answer(Question(text="", drafts=(part.query,))).parts[0].table.rows == part.table.rows


def test_it_says_how_many_more_fit(browse, model):
    model.say(search(wish("", "price<130")), search(wish("", "price<60")))
    thread = browse()
    assert thread.ask("under $130").parts[0].notes == ("These are 5 of the 7 that fit the filters.",)
    assert thread.ask("under $60").parts[0].notes == ()


def test_a_filter_may_be_written_loosely(browse, model):
    filters = [{"field": "price", "op": "lt", "value": 90}, {"field": "colour", "op": "in", "values": "Black"}]
    model.say(search({"text": "heels", "filters": filters}))
    assert titles(browse().ask("black heels under 90")) == {"Kitten Pump"}


class Topics:
    name = "topics"

    def embed(self, texts):
        near = [1 if "eather" in text and "Tee" not in text else 0.9 if "Mule" in text else 0.2 for text in texts]
        return np.array([[each, (1 - each**2) ** 0.5] for each in near], np.float32)


def test_an_answer_is_not_padded_with_rows_that_are_far_off(browse, model):
    thread = browse()
    thread.agent.embedder = Topics()
    model.say(search(wish("leather")))
    assert titles(thread.ask("leather")) == {"Cuban Boot", "Mystery Mule"}


def test_a_word_that_a_filter_meets_need_not_stand_in_the_text(browse, model):
    thread = browse()
    thread.agent.embedder = Topics()
    model.say(search(wish("something red", "colour=Red")))
    answer = thread.ask("something red")
    assert (titles(answer), answer.parts[0].notes) == ({"Gala Pump"}, ())


def test_a_misspelled_value_is_repaired_and_shown(browse, model):
    model.say(search(wish("heels", "colour=Blakc")))
    answer = browse().ask("blakc heels")
    assert titles(answer) == {"Kitten Pump", "Block Pump"}
    assert [(each.mention, each.value) for each in answer.parts[0].repairs] == [("Blakc", "Black")]
    assert answer.parts[0].filters == ("colour is Black",)


def test_a_value_that_nothing_has_is_named(browse, model):
    model.say(search(wish("heels", "colour=Turquoise")))
    answer = browse().ask("turquoise heels")
    assert answer.status == "clarify"
    assert "Turquoise" in answer.text


def test_prices_and_rows_are_read_when_asked_and_text_when_refreshed(browse, store_file, weaviate_settings):
    thread = browse(weaviate=weaviate_settings)
    assert set(hits(thread, "running", "price<60")) == {6, 7}
    change(
        store_file, "UPDATE products SET price = 45, title = 'Anorak' WHERE id = 8; DELETE FROM products WHERE id = 6"
    )
    assert set(hits(thread, "running", "price<60")) == set(hits(thread, "running")) == {7, 8}
    thread.agent.catalogues.refresh()
    assert hits(thread, "anorak") == [8]


def test_when_nothing_fits_it_says_what_to_relax(browse, model):
    model.say(search(wish("heels", "category=Boots", "gender=M", "price<20", kind="heels")))
    assert browse().ask("men's boots under $20").text == (
        "Nothing in products fits those filters. "
        "Without “price is under 20”, 1 with such words would fit, and their lowest price is 150.00."
    )


def test_it_names_the_filter_that_keeps_out_what_was_asked_for(browse, model):
    model.say(search(wish("leather", "gender=M", "price<100")))
    assert browse().ask("men's leather under $100").text == (
        "Nothing in products fits “leather”. "
        "Without “price is under 100”, 1 with such words would fit, and their lowest price is 150.00."
    )


def test_a_filter_that_cannot_be_used_goes_back_to_the_model(browse, model):
    model.say(search(wish("heels", "prize<100")), search(wish("heels", "price<75")))
    assert titles(browse().ask("heels under 75")) == {"Mystery Mule"}
    assert "Did you mean price?" in model.sent


def test_several_requests_keep_their_own_filters(browse, model):
    model.say(search(wish("heels", "colour=Red"), wish("running", "sizes=S")))
    answer = browse().ask("red heels, and something for running in small")
    assert (titles(answer, 0), titles(answer, 1)) == ({"Gala Pump"}, {"Breeze Jacket"})


def test_a_follow_up_shows_the_model_the_earlier_filters(browse, model):
    thread = browse()
    model.say(search(wish("heels", "price<100")), search(wish("jacket")))
    thread.ask("heels under $100")
    assert thread.ask("now a jacket").parts[0].filters == ()
    assert "price < 100" in str(model.requests[-1])


def test_without_tools_a_thread_narrows_and_then_changes_subject(browse, model):
    thread = browse(tools=False)
    assert titles(thread.ask("something light for running, under $60")) == {"Feather Tee", "Breeze Jacket"}
    assert titles(thread.ask("only women's")) == {"Breeze Jacket"}
    assert titles(thread.ask("what about leather boots?")) == {"Cuban Boot"}
    assert not model.requests


def test_a_vague_request_gets_a_question_whose_choices_work(browse):
    thread = browse(tools=False)
    answer = thread.ask("I need something nice")
    assert answer.status == "clarify"
    assert [choice.label for choice in answer.choices[:2]] == ["Heels", "Jackets"]
    assert titles(thread.ask("the second")) == {"Breeze Jacket", "Storm Jacket"}


def test_hidden_columns_cannot_be_searched_filtered_or_seen(browse, model):
    thread = browse(WITH_NOTES, roles=BUYERS)
    assert (hits(thread, "zanzibar", user="BUYER"), hits(thread, "zanzibar")) == ([1], [])
    with pytest.raises(BadQuery, match="no filter cost"):
        hits(thread, "heels", "cost<40")
    model.say(search(wish("heels")))
    assert not thread.ask("heels", channel="C1").private
    assert "cost (number" not in model.sent
    model.say(search(wish("zanzibar")))
    assert thread.ask("anything from zanzibar", user="BUYER", channel="C1").private


def test_a_role_gets_only_its_rows_and_their_values(browse, model):
    model.say(search(wish("heels")))
    answer = browse(roles={"everyone": {"rows": {"products": "gender = 'M'"}}}).ask("heels")
    assert titles(answer) == {"Cuban Boot"}
    assert answer.text.startswith("Among the products that your role may see")
    assert "Red" not in model.sent


def test_a_hidden_table_is_no_catalogue(browse, model):
    thread = browse(roles={"everyone": {"hide": ["products"]}})
    model.say("SELECT COUNT(*) FROM orders")
    thread.ask("How many orders?")
    assert "search_catalogue" not in model.sent
    with pytest.raises(Restricted):
        hits(thread, "heels")


def test_the_search_command_shows_repairs_and_what_to_relax(store_file, tmp_path):
    (tmp_path / "askrow.toml").write_text(
        'embeddings = "none"\n[catalogues.shop]\ntable = "products"\ntext = ["title"]'
    )
    command = ["search", "shop", "pump", "--database", f"sqlite:///{store_file}", "--json", "--where", "colour=Blakc"]
    result = CliRunner().invoke(askrow, command)
    assert {hit["row"]["id"] for hit in json.loads(result.stdout)["hits"]} == {2, 3}
    assert "Read “Blakc” as “Black”." in result.stderr
    assert "their lowest price is 80" in " ".join(
        CliRunner().invoke(askrow, [*command, "--where", "price<20"]).stderr.split()
    )


def test_the_search_command_shows_every_other_cell_and_prices_in_the_currency(store_file, tmp_path):
    change(store_file, "UPDATE products SET title = 'Pump 120', price = 120 WHERE id = 1")
    (tmp_path / "askrow.toml").write_text(
        'embeddings = "none"\n[answers]\ncurrency = "EUR"\n[catalogues.shop]\ntable = "products"\ntext = ["title"]'
    )

    def printed(where):
        command = ["search", "shop", "pump", "--database", f"sqlite:///{store_file}", "--where", where]
        return " ".join(CliRunner().invoke(askrow, command).output.split())

    assert all(cell in printed("price=120") for cell in ("id: 1,", "price: €120.00"))
    assert "their lowest price is €80.00" in printed("price<20")


def test_what_a_model_asks_for_is_searched_however_vague_it_sounds(browse, model, store_file):
    change(store_file, "UPDATE products SET title = 'Gift Card' WHERE id = 1")
    model.say(search(wish("a gift")))
    assert titles(browse().ask("I'd like a gift")) == {"Gift Card"}


class Recorder:
    name = "recorder"
    down = False

    def __init__(self):
        self.texts = []

    def embed(self, texts):
        if self.down:
            raise Unavailable("down")
        self.texts += texts
        return np.full((len(texts), 4), 0.5, np.float32)


def test_personal_text_reaches_no_embedder_and_an_outage_leaves_keywords(browse):
    thread, embedder = browse({"text": ["title", "description", "designer_email"]}), Recorder()
    thread.agent.catalogues.refresh(embedder=embedder)
    assert "Feather Tee\nA light shirt for running & sport." in embedder.texts
    assert "odile" not in str(embedder.texts)
    embedder.down = True
    assert hits(thread, "odile", embedder=embedder) == [1]


def test_a_match_is_found_behind_many_better_ones_that_break_the_filter(browse, store_file, weaviate_settings):
    change(
        store_file,
        """WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 5500)
        INSERT INTO products (id, title, price) SELECT i, IIF(i < 300, 'Running', 'Sock'), IIF(i < 300, 99, 5)
        FROM n""",
    )
    assert hits(browse(weaviate=weaviate_settings), "running", "price<30") == [6]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"table": "prodcts"}, "Did you mean products"),
        ({"text": ["titel"]}, "Did you mean title"),
        ({"database": "other"}, "names no database"),
        ({"image_model": "Qdrant/clip-ViT-B-32"}, "needs `image`"),
        ({"image_model": "clip", "image_folder": "."}, "must be Qdrant"),
    ],
)
def test_wrong_settings_are_named(browse, settings, message):
    with pytest.raises(SetupError, match=message):
        browse(settings).agent.catalogues.validate()


@pytest.mark.parametrize(
    "where", ["price", "price<cheap", "price<1 OR 1=1", "price<nan", "colour>Red", "price<1|2", "colour=" + "x" * 999]
)
def test_a_bad_filter_is_refused(browse, where):
    with pytest.raises(BadQuery):
        hits(browse(), "heels", where)
