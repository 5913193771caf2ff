"""Schedules that a model proposes, with the real agent behind the hand-stepped worker."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.demo.slack.reading import buttons_of, text_of
from tests.promises import snapshots
from tests.support.scripted_model import answer, tool

TODAY = datetime.now(UTC).date()
YESTERDAY = TODAY - timedelta(days=1)
COUNT = "SELECT count(*) AS orders FROM orders"
RECENT = f"{COUNT} WHERE placed_on >= :yesterday_start AND placed_on < :yesterday_end"
ORDERS = {"label": "orders", "figure": COUNT, "time": "placed_on"}
MONDAYS = {"frequency": "week", "weekdays": ["Mon"]}
DAILY = {"frequency": "day"}
ROLES = {"pay": {"members": ["ana@example.com"]}, "everyone": {"hide": ["orders.amount"]}}


@pytest.fixture
def shop(tmp_path):
    """About 60 orders a day for ten weeks. Calling it runs SQL."""
    rng, path = random.Random(1), tmp_path / "orders.sqlite"

    def run(sql, rows=((),)):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executemany(sql, rows)

    run("CREATE TABLE orders (id INTEGER PRIMARY KEY, placed_on DATE, region TEXT, amount REAL)")
    run("CREATE TABLE loads (source TEXT, loaded_at TEXT)")
    run("INSERT INTO loads VALUES ('till', ?)", [(datetime.now(UTC).isoformat(),)])
    days = [str(TODAY - timedelta(days=back)) for back in range(1, 71)]
    rows = [(day, region) for day in days for region in ("North", "South", "West") for _ in range(rng.randint(19, 21))]
    run("INSERT INTO orders (placed_on, region, amount) VALUES (?, ?, 10)", rows)
    run.url = f"sqlite:///{path}"
    return run


@pytest.fixture
def talk(desk, slack, converse, model, shop):
    class Talk:
        thread, now = "", datetime.now(UTC)

        def start(self, **settings):
            desk.services = replace(desk.services, answerer=converse(url=shop.url, **settings).agent)

        def say(self, text, *replies):
            """Gives the last message of the thread."""
            model.say(*replies)
            said = desk.ask(text, thread=self.thread)
            self.thread = self.thread or said
            return slack.replies(self.thread)[-1]

        def arrange(self, *calls, **proposal):
            calls = [*calls, tool("propose", **proposal)] if proposal else calls
            together = {"content": None, "tool_calls": [call for each in calls for call in each["tool_calls"]]}
            return self.say("arrange it", tool("schedule"), together)

        def run(self, channel=""):
            """Lets a week pass for the schedules, and gives what the channel got."""
            self.now += timedelta(days=7)
            before, calls = len(slack.messages(channel)), len(model.requests)
            desk.stores.schedules.queue_due(desk.inbox, self.now)
            desk.drain()
            assert len(model.requests) == calls
            return [text_of(message) for message in slack.messages(channel)[before:]]

    slack.user = slack.add_user("Ana", email="ana@example.com")
    talk = Talk()
    talk.start()
    yield talk
    assert not snapshots.unreadable_by_release(snapshots.records(snapshots.dump(desk.client)))


def test_a_new_question_is_shown_with_its_next_three_runs_and_ok_confirms_it(talk, desk):
    every_other = MONDAYS | {"interval": 2, "starts": "2031-03-01"}
    offer = text_of(talk.arrange(answer(COUNT, "There are {orders} orders."), title="Orders", when=every_other))
    assert "Shall I send “Orders” every 2 weeks on Monday at 09:00, not before 3 March 2031 (UTC), here?" in offer
    assert "on Mon 3 Mar 2031 09:00, Mon 17 Mar 2031 09:00 and Mon 31 Mar 2031 09:00, your time." in offer
    assert "There are 4," in offer and desk.stores.schedules.all() == []
    assert "Scheduled. The first run is on Mon 3 Mar 2031 09:00." in text_of(talk.say("ok"))
    talk.now = datetime(2031, 3, 1, tzinfo=UTC)
    assert "There are 4," in talk.run()[0]


def test_the_same_schedule_is_not_made_twice_however_it_is_worded(talk, desk):
    talk.say("how many orders?", answer(COUNT, "There are {orders} orders."))
    talk.say("send this daily")
    talk.say("yes please")
    seven_days = {"frequency": "week", "weekdays": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]}
    assert "already" in text_of(talk.arrange(title="The count", when=seven_days))
    assert len(desk.stores.schedules.all()) == 1


def test_a_change_takes_the_place_of_the_schedule_only_once_it_is_confirmed(talk, desk):
    desk.press(talk.arrange(answer(COUNT), title="Orders", when=MONDAYS), "Yes")
    fridays = MONDAYS | {"weekdays": ["Fri"]}
    assert "takes the place of “Orders” every Monday" in text_of(talk.arrange(changes=1, when=fridays))
    assert "stays as it is" in text_of(talk.say("no"))
    talk.arrange(changes=1, when=fridays)
    talk.arrange(changes=1, when=fridays | {"times": ["7:30"]})
    assert [each.when for each in desk.stores.schedules.all()] == ["every Monday at 09:00 (UTC)"]
    assert "Scheduled" in text_of(talk.arrange(tool("confirm")))
    [schedule] = desk.stores.schedules.all()
    assert (schedule.when, schedule.drafts[0].sql) == ("every Friday at 07:30 (UTC)", COUNT)


def test_cancelling_is_confirmed_too(talk, desk):
    desk.press(talk.arrange(answer(COUNT), title="Orders", when=MONDAYS), "Yes")
    asked = talk.arrange(tool("cancel", numbers=[1]))
    assert "Shall I cancel this?\n“Orders”: every Monday" in text_of(asked) and list(buttons_of(asked)) == ["Yes", "No"]
    desk.press(asked, "No")
    assert len(talk.run()) == 1
    desk.press(asked, "Yes")
    assert talk.run() == []


def test_several_are_cancelled_at_once(talk, desk):
    for when in (MONDAYS, DAILY):
        desk.press(talk.arrange(answer(COUNT), title="Orders", when=when), "Yes")
    talk.arrange(tool("cancel", numbers=[1, 2]))
    assert "Cancelled" in text_of(talk.say("yes")) and desk.stores.schedules.all() == []


def test_a_single_run_is_not_repeated(talk, desk):
    once = {"frequency": "once", "starts": str(TODAY + timedelta(days=2))}
    desk.press(talk.arrange(answer(COUNT), title="Orders", when=once), "Yes")
    assert [len(talk.run()), len(talk.run()), desk.stores.schedules.all()] == [1, 0, []]


@pytest.mark.parametrize(
    ("proposal", "told"),
    [
        ({"when": {"frequency": "month"}}, "a monthly rule needs days or weekdays"),
        ({"when": DAILY | {"times": ["25:00"]}}, "from 00:00 to 23:59"),
        ({"when": DAILY | {"zone": "PST"}}, "no IANA time zone"),
        ({"when": {"frequency": "hour", "times": ["09:00", "10:00"]}}, "For certain hours, list them"),
        ({"when": {"frequency": "once", "starts": "2031-03-01", "weekdays": ["Fri"]}}, "not on that weekday"),
        ({"when": DAILY | {"times": ["9:00", "17:00"], "starts": "2031-03-01", "count": 3}}, "just that many runs"),
        ({"when": DAILY, "figures": [ORDERS]}, "The kind report takes no `figures`"),
        ({"when": DAILY, "changes": 3}, "no schedule 3"),
        ({"when": DAILY}, "no result to send"),
        ({"when": DAILY, "kind": "digest", "per": "day", "figures": [{"label": "x", "figure": "arr"}]}, "no metric"),
    ],
)
def test_what_cannot_run_goes_back_to_the_model(talk, model, desk, proposal, told):
    talk.say("arrange it", tool("schedule"), tool("propose", title="Orders", **proposal), tool("decline", reason="No."))
    assert told in model.requests[-1]["messages"][-1]["content"] and not desk.client.keys("askrow:proposal:*")


def test_another_channel_needs_the_asker_in_it_and_the_right_to_read_at_every_run(talk, desk, slack):
    board = slack.add_channel("exec")
    slack.workspace.channels[board].members = set()
    assert "no channel #exec" in text_of(talk.arrange(answer(COUNT), title="Orders", when=DAILY, channel="#exec"))

    slack.workspace.channels[board].members = {slack.user}
    total = answer("SELECT sum(amount) AS total FROM orders")
    desk.press(talk.arrange(total, title="Sales", when=DAILY, channel="#exec"), "Yes")
    assert len(talk.run(board)) == 1

    talk.start(roles=ROLES)
    assert talk.run(board) == []
    assert "not everyone in #exec may see it now" in text_of(slack.messages(slack.direct())[-1])
    talk.arrange(total, title="Sales", when=MONDAYS, channel="#exec")
    assert "Not everyone in #exec may see that" in text_of(slack.messages(slack.direct())[-1])

    talk.start()
    slack.workspace.channels[board].members = set()
    assert talk.run(board) == []
    assert "no longer both in #exec" in text_of(slack.messages(slack.direct())[-1])


def test_a_private_alert_that_is_past_its_limit_says_so_in_private(talk, desk, slack):
    talk.start(roles=ROLES)
    talk.say("sales?", answer("SELECT sum(amount) AS total FROM orders", "They are {total}."))
    assert "already" not in text_of(talk.say("tell me when this goes above 5"))
    assert "It is above 5 already." in text_of(slack.messages(slack.direct())[-1])
    assert "Scheduled" in text_of(talk.say("ok"))


def test_an_alert_on_a_limit_says_what_drove_it(talk, desk, shop):
    desk.press(talk.arrange(answer(RECENT), title="Orders", when=DAILY, limit={"side": "above", "limit": 100}), "Yes")
    assert talk.run() == []
    shop("INSERT INTO orders (placed_on, region) VALUES (?, 'West')", [(str(YESTERDAY),)] * 80)
    [alert] = talk.run()
    assert "now above 100" in alert and "region = West" in alert


@pytest.mark.parametrize("watch", [{"kind": "change", "direction": "falls", "percent": 20}, {"kind": "unusual"}])
def test_a_fall_is_told_once_with_its_driver(talk, desk, shop, watch):
    desk.press(talk.arrange(title="Orders", when=DAILY, figures=[ORDERS], per="day", **watch), "Yes")
    assert talk.run() == []
    shop("DELETE FROM orders WHERE placed_on = ? AND region = 'South'", [(str(YESTERDAY),)])
    [alert] = talk.run()
    assert "Orders fell 3" in alert and "region = South" in alert
    assert ("That is unusual" in alert) == (watch["kind"] == "unusual")
    assert talk.run() == []


def test_a_late_source_is_told_as_late_and_not_as_a_fall(talk, desk, shop):
    desk.press(talk.arrange(answer(RECENT), title="Few", when=DAILY, limit={"side": "below", "limit": 9}), "Yes")
    shop("DELETE FROM orders WHERE placed_on = ?", [(str(YESTERDAY),)])
    shop("UPDATE loads SET loaded_at = ?", [(f"{TODAY - timedelta(days=3)} 23:00",)])
    freshness = {"query": "SELECT source, 'orders' AS feeds, loaded_at FROM loads"}
    talk.start(databases={"shop": {"url": shop.url, "freshness": freshness}})
    desk.press(talk.arrange(title="Daily", when=DAILY, kind="digest", figures=[ORDERS], per="day"), "Yes")
    digest, alert = sorted(talk.run())
    assert "a source is late, so I cannot tell whether this is below 9" in alert and len(talk.run()) == 1
    assert "a source is late" in digest and "till has not loaded since" in digest and "fell" not in digest


def test_a_digest_sets_each_figure_against_the_period_before(talk, desk, shop):
    shop("UPDATE orders SET amount = 30 WHERE placed_on = ? AND region = 'North'", [(str(YESTERDAY),)])
    size = {"label": "average order", "figure": "SELECT avg(amount) FROM orders", "time": "placed_on"}
    desk.press(talk.arrange(title="Daily", when=DAILY, kind="digest", figures=[ORDERS, size], per="day"), "Yes")
    lines = talk.run()[0].splitlines()
    orders, average = (
        next(at for at, line in enumerate(lines) if line.startswith(f"• {name}")) for name in ("Or", "Av")
    )
    assert "unusual" not in lines[orders] and "from 10 to 16" in lines[average] and "unusual" in lines[average]
    assert "region = North" in "".join(lines[average:])


def test_a_difference_of_sums_falls_to_nothing_on_a_day_without_rows(talk, desk, shop):
    shop("DELETE FROM orders WHERE placed_on = ?", [(str(YESTERDAY),)])
    net = "SELECT sum(amount) - sum(CASE WHEN amount < 0 THEN amount END) FROM orders"
    figures = [{"label": "net", "figure": net, "time": "placed_on"}]
    desk.press(talk.arrange(title="Daily", when=DAILY, kind="digest", figures=figures, per="day"), "Yes")
    assert "Net fell 100%" in talk.run()[0]


def test_only_rows_with_a_new_key_are_news(talk, desk, shop):
    big = answer("SELECT id, region, amount FROM orders WHERE amount > 500")
    shop("UPDATE orders SET amount = 600 WHERE id = 1")
    desk.press(talk.arrange(big, title="Big orders", when=DAILY, kind="new rows", key=["id"]), "Yes")
    shop("UPDATE orders SET amount = 700 WHERE id = 1")
    assert talk.run() == []
    shop("UPDATE orders SET amount = 987 WHERE id = 2")
    [alert] = talk.run()
    assert "There is 1 new row." in alert and "987" in alert and "700" not in alert
    assert talk.run() == []


def test_a_schedule_from_elsewhere_is_not_named_in_a_channel(talk, desk, slack, model):
    model.say(answer(COUNT, "There are {orders} orders."))
    for text in ("secret plans?", "send this daily", "ok"):
        desk.say(text, channel=slack.direct())
    talk.arrange(tool("cancel", numbers=[1]))
    talk.arrange(tool("reply", text="You get “secret plans?” daily."))
    assert "secret" not in str(slack.replies(talk.thread))
    assert "“secret plans?”: every day" in str(list(map(text_of, slack.messages(slack.direct()))))


@pytest.mark.parametrize("typed", [True, False])
def test_ok_after_a_no_to_cancelling_cancels_nothing(talk, desk, typed):
    desk.press(talk.arrange(answer(COUNT), title="Orders", when=MONDAYS), "Yes")
    asked = talk.arrange(tool("cancel", numbers=[1]))
    talk.say("no") if typed else desk.press(asked, "No")
    talk.say("ok thanks")
    assert len(desk.stores.schedules.all()) == 1


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"title": "Sales"}, "Shall I send “Sales” every day"),
        ({"when": DAILY | {"until": "2040-01-31"}}, "every day at 09:00, until 31 January 2040"),
        ({"when": DAILY}, "You get that every day at 09:00 (UTC) already"),
    ],
)
def test_a_change_that_leaves_the_next_runs_as_they_are_is_still_one(talk, desk, change, told):
    desk.press(talk.arrange(answer(COUNT), title="Orders", when=DAILY), "Yes")
    assert told in text_of(talk.arrange(changes=1, **change))


def test_buttons_for_a_schedule_that_has_changed_since_say_so_and_do_nothing(talk, desk, slack):
    desk.press(talk.arrange(answer(COUNT), title="Orders", when=MONDAYS), "Yes")
    cancel, daily = talk.arrange(tool("cancel", numbers=[1])), talk.arrange(changes=1, when=DAILY)
    assert not desk.client.hexists(*desk.client.keys("askrow:proposal:*"), "schedule")
    talk.thread = ""
    desk.press(talk.arrange(changes=1, when=MONDAYS | {"weekdays": ["Fri"]}), "Yes")
    desk.press(cancel, "Yes")
    desk.press(daily, "Yes")
    assert [each.when for each in desk.stores.schedules.all()] == ["every Friday at 09:00 (UTC)"]
    assert [entry.note[:34] for entry in desk.audit() if entry.outcome == "refused"] == [
        "That has been cancelled or changed"
    ] * 2


def test_an_offer_that_is_read_elsewhere_does_not_say_here(talk, desk, slack, model):
    model.say(answer(COUNT, "There are {orders} orders."))
    for text in ("secret plans?", "send this daily", "ok"):
        desk.say(text, channel=slack.direct())
    talk.arrange(changes=1, channel="here")
    assert "(UTC), in the channel where you asked for it?" in text_of(slack.messages(slack.direct())[-1])


def test_what_follows_a_private_answer_is_not_sent_to_another_channel(talk, desk, slack):
    slack.workspace.channels[slack.add_channel("exec")].members = {slack.user}
    talk.start(roles=ROLES | {"everyone": {"hide": ["loads"]}})
    talk.say("which source?", answer("SELECT source FROM loads", "It is {source}."))
    talk.arrange(answer(COUNT), title="Orders from the till", when=DAILY, channel="#exec")
    assert "Not everyone in #exec may see that" in text_of(slack.messages(slack.direct())[-1])


def test_rows_that_came_before_a_change_of_time_are_still_news(talk, desk, shop):
    big = answer("SELECT id, amount FROM orders WHERE amount > 500")
    desk.press(talk.arrange(big, title="Big orders", when=MONDAYS, kind="new rows", key=["id"]), "Yes")
    shop("UPDATE orders SET amount = 987 WHERE id = 2")
    desk.press(talk.arrange(changes=1, when=DAILY), "Yes")
    assert "987" in talk.run()[0]


def test_a_day_with_no_rows_is_a_fall_of_a_sum_and_no_value_of_an_average(talk, desk, shop):
    sales = RECENT.replace("count(*)", "sum(amount)")
    desk.press(talk.arrange(answer(sales), title="Low", when=DAILY, limit={"side": "below", "limit": 9}), "Yes")
    for function in ("sum", "avg"):
        figure = ORDERS | {"label": function, "figure": f"SELECT {function}(amount) FROM orders"}
        fall = {"kind": "change", "direction": "falls", "percent": 20, "per": "day"}
        desk.press(talk.arrange(title=function, when=DAILY, figures=[figure], **fall), "Yes")
    shop("DELETE FROM orders WHERE placed_on = ?", [(str(YESTERDAY),)])
    limit, change = sorted(talk.run())
    assert "there is no figure, so I cannot tell whether this is below 9" in limit
    assert "Sum fell 100%" in change and " to 0." in change
    assert talk.run() == [] and "clear" in desk.client.hvals("askrow:schedules:states")


def test_a_figure_that_wavers_is_told_once_in_its_period(talk, desk, shop):
    desk.press(
        talk.arrange(title="Low", when=DAILY, figures=[ORDERS], per="day", kind="unusual", direction="falls"), "Yes"
    )
    away = "UPDATE orders SET placed_on = ? WHERE placed_on = ? AND region = 'South'"
    posts = []
    for days in ((TODAY, YESTERDAY), (YESTERDAY, TODAY), (TODAY, YESTERDAY)):
        shop(away, [tuple(map(str, days))])
        posts.append(len(talk.run()))
    assert posts == [1, 0, 0]


def test_an_alert_on_what_is_unusually_low_is_silent_about_a_rise(talk, desk, shop):
    offer = talk.arrange(title="Low", when=DAILY, figures=[ORDERS], per="day", kind="unusual", direction="falls")
    desk.press(offer, "Yes")
    shop("INSERT INTO orders (placed_on, region) VALUES (?, 'West')", [(str(YESTERDAY),)] * 80)
    assert "is unusually low" in text_of(offer) and talk.run() == []


def test_an_open_alert_leaves_out_a_driver_that_the_channel_may_not_read(talk, desk, shop, slack):
    shop("CREATE TABLE tills (id INTEGER PRIMARY KEY, team TEXT)")
    shop("INSERT INTO tills VALUES (?, ?)", [(at, ("Ash", "Elm", "Oak")[at % 3]) for at in range(60)])
    shop("ALTER TABLE orders ADD till_id INTEGER REFERENCES tills (id)")
    shop("UPDATE orders SET till_id = id % 60")
    talk.start(roles=ROLES | {"everyone": {"hide": ["tills"]}})
    for channel in ("here", "me"):
        change = {"figures": [ORDERS], "per": "day", "kind": "change", "percent": 20, "channel": channel}
        desk.press(talk.arrange(title="Orders", when=DAILY, **change), "Yes")
    shop("DELETE FROM orders WHERE placed_on = ? AND till_id % 3 = 0", [(str(YESTERDAY),)])
    [alert] = talk.run()
    assert "Orders fell 3" in alert and "Ash" not in alert and "Ash" in text_of(slack.messages(slack.direct())[-1])


def test_a_colleague_can_schedule_the_answer_that_is_in_the_thread(talk, desk, slack):
    talk.say("how many orders?", answer(COUNT, "There are {orders} orders."))
    slack.user = slack.add_user("Ben")
    offer = talk.say("send this daily", tool("schedule"), tool("propose", title="Orders", when=DAILY))
    desk.press(offer, "Yes")
    assert [(each.owner.id, each.drafts[0].sql) for each in desk.stores.schedules.all()] == [(slack.user, COUNT)]


def test_a_digest_of_metrics_by_fiscal_quarter(talk, desk, shop):
    shop("CREATE TABLE books (day DATE, stock REAL, won INTEGER, tried INTEGER, is_test BOOLEAN)")
    days = [TODAY - timedelta(days=back) for back in range(1, 1300)]
    shop("INSERT INTO books VALUES (?, ?, 1, 4, ?)", [(str(day), day.month, test) for day in days for test in (0, 1)])
    metrics = {
        "stock": {"sql": "SELECT sum(stock) FROM books", "time": "day", "over_time": "last"},
        "win_rate": {"sql": "SELECT 1.0 * sum(won) / sum(tried) FROM books", "time": "day", "format": "fraction"},
    }
    database = {"url": shop.url, "default_filters": {"books": "NOT is_test"}}
    talk.start(metrics=metrics, databases={"shop": database}, answers={"fiscal_year_start": 2})
    figures = [{"label": name, "figure": name} for name in metrics]
    desk.press(talk.arrange(title="Books", when=DAILY, kind="digest", figures=figures, per="quarter"), "Yes")
    [digest] = talk.run()
    last = (TODAY.month - 2) // 3 * 3 % 12 + 1
    assert f"from {(last - 4) % 12 + 1} to {last}." in digest and "Win_rate stayed at 25" in digest and " FY" in digest


def test_a_slash_command_opens_a_thread_in_which_ok_confirms(talk, desk, slack, model):
    model.say(tool("schedule"), tool("propose", title="Daily", when=DAILY, kind="digest", figures=[ORDERS], per="day"))
    slack.command("send me a digest of orders each day")
    desk.drain()
    desk.say("ok", thread=slack.messages()[-1]["ts"])
    assert "Orders" in talk.run()[0]
