"""A warehouse with short names and no declared keys, whose settings say what its team knows."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from agent.database.schema import ColumnId, TableId
from agent.entities.names import Names
from agent.entities.outcomes import Candidate, Linking, Mention
from agent.text.formats import show_rows
from tests.support.scripted_model import answer, tool

REVENUE = "SELECT sum(s.amt * fx.rate) FROM stay s JOIN fx ON fx.mth = date_trunc('month', s.dt) WHERE s.st <> 'CX'"
LOST = "SELECT avg(CASE WHEN st = 'CX' THEN 1 ELSE 0 END) FROM stay"


@pytest.fixture(scope="module")
def url(scratch):
    database = scratch("duckdb")
    database.execute(
        "CREATE TABLE site (site_id INTEGER, nm TEXT, is_test INTEGER)",
        "INSERT INTO site VALUES (1, 'Harbour', 0), (2, 'Abbey', 0), (3, 'Training', 1)",
        "CREATE TABLE chan (chan_id INTEGER, nm TEXT)",
        "INSERT INTO chan VALUES (1, 'Phone')",
        "CREATE TABLE guest (gst_id INTEGER, fname TEXT, sname TEXT, ctry TEXT)",
        "INSERT INTO guest VALUES (1, 'Isolde', 'Trevithick', 'GB'), (2, 'Isolde', 'Trevithick', 'IE'), "
        "(3, 'Ruaridh', 'Quill', 'GB')",
        "CREATE TABLE stay (gst INTEGER, site_id INTEGER, chan_id INTEGER, dt DATE, st TEXT, dept TEXT, amt INTEGER, "
        "is_del INTEGER)",
        "INSERT INTO stay VALUES (1, 1, 1, '2025-01-05', 'CO', 'FB', 10, 0), "
        "(2, 2, 1, '2025-02-05', 'CO', 'BAR', 30, 0), (3, 2, 1, '2025-02-06', 'CX', 'SPA', 5, 0)",
        "CREATE TABLE fx AS SELECT DATE '2025-01-01' AS mth, 1 AS rate UNION SELECT DATE '2025-02-01', 1",
        "CREATE TABLE job (note TEXT, cmt TEXT)",
        "INSERT INTO job VALUES ('Leak', 'Quill could not park'), ('Door stuck', 'Fine'), ('Bulb gone', 'Noisy'), "
        "('Burst main, rooms out of order until dried', 'Slow lift')",
    )
    return database.url


@pytest.fixture
def start(converse, url):
    def start(**entry):
        filters = {"site": "is_test = 0", "stay": "is_del = 0"}
        return converse(
            databases={"inn": {"url": url, "default_filters": filters, "free_text": ["job.cmt"], **entry}},
            metrics={
                "revenue": {"sql": REVENUE, "time": "dt"},
                "lost": {"sql": LOST, "time": "dt", "format": "fraction"},
            },
            terms={"F&B": "dept FB plus BAR"},
        )

    return start


def test_namesakes_are_told_apart_by_a_key_that_is_not_named_for_its_table(start, model):
    sql = "SELECT max(dt) AS d FROM stay JOIN guest ON gst = gst_id WHERE fname = 'Isolde' AND sname = 'Trevithick'"
    model.say(answer(sql, "On {d}."))
    asked = start().ask("When did Isolde Trevithick last stay?")
    assert asked.status == "clarify"
    assert [each.label for each in asked.choices][:2] == [
        "Isolde Trevithick (ctry GB, GST ID 1)",
        "Isolde Trevithick (ctry IE, GST ID 2)",
    ]
    assert "Trevithick" not in json.dumps(model.requests)


@pytest.mark.parametrize("entry", [{}, {"free_text": ["job.note"]}])
def test_everyday_words_are_not_masked_because_a_note_holds_them(start, model, entry):
    model.say(tool("reply", text="They do not."))
    start(**entry).ask("do rooms out of order count?")
    sent = model.requests[0]["messages"][-1]["content"]
    assert "Question: do rooms out of order count?" in sent and "job.note" not in sent


def test_a_search_of_free_text_gets_no_note_about_names(start, model):
    model.say(answer("SELECT count(*) FILTER (regexp_matches(lower(cmt), 'park|lift')) AS n FROM job", "{n} do."))
    [part] = start().ask("How many mention these?").parts
    assert part.text == "2 do." and "not checked" not in " ".join(part.notes)


def test_a_term_or_a_metric_is_not_told_as_a_respelling(start, model):
    where = [{"dimension": "dept", "values": ["FB", "BAR"]}]
    model.say(tool("query_metrics", metrics=["revenue"], where=where, says="It is {revenue}."))
    [part] = start().ask("F&B revenue without cxl?").parts
    assert (part.text, part.repairs) == ("It is 40.00.", ())


@pytest.mark.parametrize("spelling", ["site.nm", "nm"])
def test_a_dimension_says_whose_it_is_and_can_be_given_a_heading(start, model, spelling):
    asked = tool("query_metrics", metrics=["revenue"], by=["site.nm"], headings={spelling: 'Inn"; --'})
    model.say(asked, tool("reply", text="{inn[1]} leads."))
    [part] = start().ask("Revenue by inn?").parts
    assert (part.text, part.table.names) == ("Abbey leads.", ["inn", "revenue"])
    assert "site.nm" in json.dumps(model.requests[0])


def test_a_join_on_the_month_does_not_hide_the_dates_that_were_used(start, model):
    model.say(answer(f"SELECT sum(amt) AS n {REVENUE[REVENUE.index('FROM') :]} AND year(dt) = 2025", "{n}."))
    assert "Dates used: 2025." in start().ask("How much?").parts[0].notes


def test_only_some_of_the_dates_that_were_used_are_never_named(start, model):
    sql = (
        "SELECT count(*) FILTER (dt >= :this_week_start) + 2 AS now, count(*) FILTER (dt < CAST(:today AS DATE) - 7) "
        "AS same, count(*) FILTER (dt < :last_week_end) AS whole FROM stay WHERE dt >= :last_week_start AND dt < :today"
    )
    model.say(answer(sql.replace("dt < CAST", "dt + 0 < CAST")), tool("reply", text="It is {now}."))
    assert "Dates used" not in " ".join(start().ask("This week against last?").parts[0].notes)


def test_a_quotient_may_be_told_as_a_share_and_a_count_may_not(start, model):
    sql = "SELECT count(*) FILTER (st = 'CX') / count(*) AS lost, count(*) AS n FROM stay"
    model.say(answer(sql), tool("reply", text="{n}% are."), tool("reply", text="{lost}% are."))
    assert start().ask("How many are lost?").text == "33.33% are."


def test_a_report_says_once_what_is_left_out(start, model):
    queries = ["SELECT count(*) AS n FROM site", "SELECT count(*) AS n FROM stay"]
    check = {"sql": "SELECT count(*) AS n, count(*) > 1 AS holds FROM site", "says": "There are {n}."}
    model.say(
        tool("investigate", plan="I will count.", queries=queries),
        tool("report", finding="{r1.n} sites had {r2.n} stays.", check=check),
    )
    notes = start().ask("How are we doing?").parts[0].notes
    assert [note for note in notes if note.startswith("Leaves out")] == [
        "Leaves out del stays and test sites, and related rows."
    ]


def test_a_model_that_only_writes_is_told_what_the_codes_stand_for(start, model):
    model.say(answer("SELECT dept, count(*) AS n FROM stay GROUP BY 1"), tool("reply", text="Each has {n[1]}."))
    start(descriptions={"stay.dept": "FB is the restaurant", "stay.st": "CO is checked out"}).ask("Stays by dept?")
    second = json.dumps(model.requests[1])
    assert "stay.dept -- FB is the restaurant" in second and "checked out" not in second


@pytest.mark.parametrize(
    ("sql", "is_read"),
    [
        ("SELECT cmt FROM job", True),
        ("SELECT note FROM job", False),
        ("SELECT cmt FROM job UNION ALL SELECT note FROM job", False),
        ("SELECT cmt FROM (SELECT cmt FROM job UNION ALL SELECT note FROM job) t", False),
        ("SELECT cmt || ' ' || note AS cmt FROM job", False),
    ],
)
def test_listed_free_text_is_read_in_an_ordinary_result_without_its_names(start, model, sql, is_read):
    model.say(answer(sql), tool("reply", text="There are {rows}."))
    start().ask("What do they say?")
    assert ("[name] could not park" in model.sent) == is_read
    assert "Quill" not in model.sent and "Burst main" not in model.sent


@pytest.mark.parametrize(
    ("title", "shown"), [("Nights sold", "Nights sold"), ("All 7 nights", "Stays by dt"), ("Name_A's", "Stays by dt")]
)
def test_a_report_draws_the_figure_that_it_names_under_a_title_with_no_figure(start, model, title, shown):
    daily = "SELECT dt, sum(amt) AS takings, count(*) AS stays FROM stay GROUP BY 1 ORDER BY 1"
    check = {"sql": "SELECT count(*) > 1 AS holds FROM site", "says": "There are sites."}
    model.say(
        tool("investigate", plan="I will count.", queries=[daily]),
        tool("report", finding="We took {sum(r1.takings)}.", check=check, chart="r1.stays", chart_title=title),
    )
    chart = start().ask("How is Ruaridh Quill doing?").parts[0].chart
    assert (chart.y, chart.title.lower()) == (("stays",), shown.lower())


def test_a_part_of_a_name_is_asked_about_in_plain_words(start, model):
    model.say(answer("SELECT count(*) AS n FROM guest WHERE fname = 'Isold' AND sname = 'Trev'", "{n}."))
    asked = start().ask("Is Isold Trev a guest?")
    assert asked.status == "clarify" and "column" not in asked.text


def test_words_that_a_search_of_free_text_does_not_find_are_no_missing_names(start, model):
    model.say(answer("SELECT count(*) AS n FROM job WHERE cmt ILIKE '%i%' OR cmt ILIKE '%rodent%'", "{n} do."))
    [part] = start().ask("How many mention these?").parts
    assert part.text == "4 do." and "rodent" not in " ".join(part.notes)


def test_rows_with_no_text_are_counted_beside_the_themes(start, model):
    themes = json.dumps({"themes": [{"id": "A", "name": "Gripes"}], "labels": "1A 2A 3A"})
    read = tool("read_texts", sql="SELECT nullif(cmt, 'Fine') AS cmt FROM job", purpose="gripes")
    model.say(read, themes, tool("reply", text="{texts[1]} gripe."))
    assert "1 further row has no text." in start().ask("What do they say?").parts[0].notes


@pytest.mark.parametrize(("every", "is_told"), [(1, True), (13, False)])
def test_a_pause_at_the_end_of_rare_events_is_no_gap_in_the_data(converse, scratch, model, every, is_told):
    database = scratch("sqlite")
    days = [date(2024, 12, 15) - timedelta(at * every + at % 3 * (every // 2)) for at in range(400 // every)]
    database.execute(
        "CREATE TABLE homes (off_dt DATE)", f"INSERT INTO homes VALUES {', '.join(f'({str(d)!r})' for d in days)}"
    )
    sql = "SELECT count(*) AS n FROM homes WHERE off_dt >= '2024-01-01' AND off_dt < '2025-01-01'"
    model.say(answer(sql, "{n} went."), *[tool("reply", text="{n} went.")] * is_told)
    notes = converse(url=database.url).ask("How many went in 2024?").parts[0].notes
    assert ("The data covers only part of 2024: the latest off date is 15 December 2024." in notes) == is_told


@pytest.mark.parametrize("entry", [{}, {"time_zone": "UTC"}])
def test_a_model_is_told_when_code_converts_timestamps(start, model, entry):
    model.say(tool("reply", text="Hello."))
    start(**entry).ask("Which hour is busiest?")
    assert (
        "into the asker's time zone, UTC. Never shift them" in model.requests[0]["messages"][-1]["content"]
    ) == bool(entry)


def test_a_period_that_is_loaded_up_to_today_is_only_called_unfinished(converse, scratch, model):
    database, today = scratch("sqlite"), datetime.now(UTC).date()
    days = ", ".join(f"('{today - timedelta(at)}')" for at in range(40))
    database.execute("CREATE TABLE swipes (ts_utc DATE)", f"INSERT INTO swipes VALUES {days}")
    first, end = today - timedelta(30), today + timedelta(30)
    sql = f"SELECT count(*) AS n FROM swipes WHERE ts_utc >= '{first}' AND ts_utc < '{end}'"
    model.say(answer(sql, "{n} came."), tool("reply", text="{n} came."))
    notes = converse(url=database.url).ask("How many come?").parts[0].notes
    assert notes[0].endswith(" is not over yet.") and "UTC" not in " ".join(notes)


def test_a_metric_is_compared_between_two_periods_by_its_definition(start, model):
    asked = {"metrics": ["revenue"], "by": ["site.nm"], "during": "February 2025", "against": "January 2025"}
    model.say(tool("query_metrics", **asked), tool("reply", text="{nm[1]} rose by {change[1]}."))
    [part] = start().ask("Which site grew in February 2025?").parts
    assert part.table.names == ["nm", "before", "after", "change", "percent_change"]
    assert part.table.rows == (("Abbey", 0, 30, 30, None), ("Harbour", 10, 0, -10, -100))
    assert {"Defined metric: revenue.", "Dates used: January 2025; February 2025."} <= set(part.notes)

    model.say(tool("query_metrics", **asked, order=["change"], limit=1), tool("reply", text="{nm} fell most."))
    assert start().ask("Which site fell in February 2025?").text == "Harbour fell most."


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ({"grain": "day"}, "takes no time grain"),
        ({"during": ""}, "needs a period"),
        ({"during": "2024"}, "that differ"),
    ],
)
def test_a_comparison_that_cannot_be_made_goes_back_to_the_model(start, model, more, told):
    asked = {"metrics": ["revenue"], "during": "2025", "against": "2024"} | more
    model.say(tool("query_metrics", **asked), tool("decline", reason="No."))
    start().ask("How did it change?")
    assert told in model.sent


def test_a_figure_whose_heading_ends_in_year_is_still_shown_as_a_figure(start, model):
    asked = {"during": "2025", "against": "2024", "headings": {"before": "last year", "after": "this year"}}
    model.say(tool("query_metrics", metrics=["revenue"], **asked), tool("reply", text="Now {this_year}."))
    [part] = start().ask("How did it change?").parts
    assert [each.format for each in part.table.headings] == ["plain", "plain", "plain", "percent"]


def test_a_share_changes_by_points_under_the_headings_that_were_given(start, model):
    asked = {"during": "February 2025", "against": "January 2025", "headings": {"before": "Jan", "after": "Feb 2025"}}
    model.say(tool("query_metrics", metrics=["lost"], order=["-after"], **asked), tool("reply", text="Now {feb_2025}."))
    [part] = start().ask("Do we lose more?").parts
    assert (part.text, part.table.names) == ("Now 50%.", ["jan", "feb_2025", "change_in_points"])
    assert show_rows(part.table.rows, part.table.headings) == [["0%", "50%", "50"]]


def test_a_word_that_was_taken_for_several_values_is_told_so_and_stays(converse, scratch, model, monkeypatch):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE temps (role TEXT)",
        "INSERT INTO temps VALUES ('Registered Nurse'), ('Enrolled Nurse'), ('Driver')",
    )
    thread = converse(url=database.url)
    # The index proposes only one of them.
    role = ColumnId(TableId("shop", "", "temps"), "role")
    found = Candidate("Registered Nurse", (role,), score=0.8, parts=("Registered Nurse",))
    monkeypatch.setattr(Names, "link", lambda *_, **__: Linking(mentions=(Mention("nurses", 9, 15, (found,)),)))
    sql = "SELECT count(*) AS n FROM temps WHERE role IN ('Registered Nurse', 'Enrolled Nurse')"
    model.say(answer(sql, "We have {n} nurses, with the enrolled nurses."))
    [part] = thread.ask("How many nurses?").parts
    assert part.text == "We have 2 nurses, with the enrolled nurses."
    assert {each.value for each in part.repairs} == {"Registered Nurse", "Enrolled Nurse"}


def test_a_short_period_that_is_cut_at_today_says_that_today_is_unfinished(start, model):
    today = datetime.now(UTC).date()
    during, against = (f"{today - timedelta(days)}..{today - timedelta(days - 7)}" for days in (3, 10))
    model.say(tool("query_metrics", metrics=["revenue"], during=during, against=against), tool("reply", text="None."))
    assert "It includes today, whose rows may not all be in." in start().ask("Are we down?").parts[0].notes
