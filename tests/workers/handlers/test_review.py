"""The curators' queue, with the real agent behind the hand-stepped worker."""

import json
import time
from dataclasses import replace

import pytest

from agent.core.journal import Checkpoint
from agent.core.question import Asker
from agent.history.learned import Learned, Proposal
from agent.service.agent import Agent
from bot.demo.slack.reading import actions_of, buttons_of, text_of
from tests.promises import snapshots
from tests.support.scripted_model import answer, together, tool
from workers.queue.jobs import thread_key
from workers.settings import TeachingSettings
from workers.store import review, threads
from workers.store.lessons import Lessons

ALL = "SELECT sum(amount) AS revenue FROM orders"
NET = f"{ALL} WHERE country <> 'France'"
PAY = "SELECT max(salary) AS revenue FROM employees"
RULE = "Revenue leaves out France"
QUESTION = "What is revenue?"
ROLES = {"pay": {"members": ["ana@example.com", "di@example.com"]}, "everyone": {"hide": ["employees.salary"]}}


def gives(sql):
    return answer(sql, "It is {revenue}.")


def correction(sql=NET, **more):
    return together(tool("correction", text=RULE, question=QUESTION, **more), gives(sql))


@pytest.fixture
def team(desk, slack, converse, model):
    class Team:
        cy, di = (slack.add_user(name, email=f"{name.lower()}@example.com") for name in ("Cy", "Di"))

        def start(self, **settings):
            self.agent = Agent(converse(**settings).agent.settings, taught=desk.stores.lessons.read)
            teaching = TeachingSettings(curators=("cy@example.com", "di@example.com"))
            desk.services = replace(desk.services, answerer=self.agent, teaching=teaching)

        def ask(self, text, *replies, thread="", **who):
            """Gives the thread's last message."""
            model.say(*replies)
            asked = desk.ask(text, thread=thread, **who)
            self.thread = thread or asked
            return slack.replies(self.thread)[-1]

        def corrects(self, wrong=ALL, **more):
            self.ask(QUESTION, gives(wrong))
            return self.ask("non, sans la France", correction(**more), thread=self.thread)

        def home(self, user=None):
            slack.open_app(user=user or self.cy)
            desk.drain()
            return slack.home(user=user or self.cy)

        def decide(self, label, *typed, user=None):
            """Presses on the page as it was last shown, and gives what she is told."""
            user = user or self.cy
            slack.press_at_home(label, user=user)
            if typed:
                slack.submit(*typed, user=user)
            desk.drain()
            return self.told(user)

        def press(self, message, label, text="", user=None):
            slack.press(message, label, user=user or self.cy)
            slack.submit(text, user=user or self.cy)
            desk.drain()

        def told(self, user=None):
            return (slack.ephemerals(user or self.cy) or [None])[-1]

    team = Team()
    team.start()
    yield team
    team.agent.close()
    assert not slack.refused
    assert not snapshots.unreadable_by_release(snapshots.records(snapshots.dump(desk.client)))


def test_a_correction_holds_for_others_only_once_one_curator_has_accepted_it(team, desk, model):
    assert "Proposed to the curators" in text_of(team.corrects())
    team.ask("Revenue in all?", gives(ALL))
    assert RULE not in json.dumps(model.requests[-1])
    assert "review" not in text_of(team.home(desk.slack.user))
    page = text_of(team.home())
    assert all(words in page for words in (RULE, f"-- Corrected\n{NET}", f"-- Wrong\n{ALL}"))
    team.home(team.di)
    assert "Saved." in text_of(team.decide("Accept"))
    assert "dealt with" in text_of(team.decide("Dismiss", user=team.di))
    assert "Nothing waits" in text_of(desk.slack.home(user=team.cy))
    assert desk.stores.lessons.read().rules == (RULE,)
    assert "It is 183.60." in text_of(team.ask(QUESTION))
    assert len(model.requests) == 3


def test_of_two_curators_at_once_the_second_changes_nothing(team, desk):
    team.corrects()
    team.home()
    [filed] = desk.stores.review.filed()
    assert desk.stores.review.claim(filed.report.id, "her job") and desk.stores.review.claim(filed.report.id, "her job")
    assert "dealt with" in text_of(team.decide("Accept"))
    assert desk.stores.lessons.read() == Lessons()


def test_a_worker_that_dies_while_accepting_is_taken_over(team, desk, monkeypatch):
    team.corrects()
    team.home()
    verdicts, deaths = [], [desk.Died()]

    def judge(answer, good, verified):
        verdicts.append((good, verified))
        if deaths:
            raise deaths.pop()

    monkeypatch.setattr(team.agent, "judge", judge)
    assert "Saved." in text_of(team.decide("Accept"))
    assert verdicts == [(True, True), (False, True)] and not list(desk.stores.review.filed())


def test_a_lesson_outlasts_the_turns_that_a_thread_keeps(team, model, monkeypatch):
    monkeypatch.setattr(threads, "KEPT_TURNS", 1)
    team.ask("teach big order means over 500")
    for text in ("revenue?", "and again?"):
        team.ask(text, gives(ALL), thread=team.thread)
    assert json.dumps(model.requests[-1]).count("Taught in this thread") == 1


def test_a_corrected_definition_blames_no_query_and_replaces_the_one_proposed_before(team, desk):
    team.ask("teach revenue means all orders")
    team.ask("Revenue in all?", gives(ALL))
    team.ask("What does revenue mean?", tool("reply", text="Every order."), thread=team.thread)
    team.ask("no, not the French ones", correction(term="Revenues"), thread=team.thread)
    [(report, _)] = desk.stores.review.filed()
    assert report.lesson.text == RULE and not report.wrong.answer.queries


def test_wrong_and_its_second_try_are_one_item_until_that_is_wrong_too(team, desk, slack, model):
    first = team.ask(QUESTION, gives(ALL))
    model.say(gives(NET))
    team.press(first, "Wrong", "France is not ours", user=slack.user)
    page = team.home()
    assert "1 item" in text_of(page) and "France is not ours" in text_of(page) and "Accept" in buttons_of(page)
    team.press(slack.replies(team.thread)[-1], "Wrong", user=slack.user)
    assert "Nothing was saved" in text_of(team.decide("Accept"))
    assert "Accept" not in buttons_of(team.home())
    own = f"{ALL} WHERE country = 'Ireland'"
    assert "183.60" in text_of(team.decide("Correct SQL", own))
    assert "correction from Cy" in text_of(slack.replies(team.thread)[-1])
    team.decide("Accept")
    assert [query.sql for query in desk.stores.lessons.read().queries.values()] == [own]
    assert not list(desk.stores.review.filed())


def test_an_answer_that_was_marked_wrong_or_corrected_cannot_be_verified(team, desk):
    first = team.ask(QUESTION, gives(ALL))
    desk.press(first, "Good", user=team.cy)
    offer = team.told()
    assert ALL in text_of(offer) and "Verify" in buttons_of(offer)
    team.ask("no, without France", correction(), thread=team.thread)
    team.press(offer, "Verify", QUESTION)
    assert "marked wrong or corrected" in text_of(team.told())
    team.press(team.ask("Revenue in all?", gives(ALL)), "Wrong")
    assert list(buttons_of(team.told())) == ["Correct SQL"]
    assert not desk.stores.lessons.read().queries


def test_a_follow_up_is_verified_only_in_a_curators_words(team, desk):
    team.ask(QUESTION, gives(ALL))
    desk.press(team.ask("et sans la France ?", gives(NET), thread=team.thread), "Good", user=team.cy)
    offer = team.told()
    assert "sans la France" not in json.dumps(offer)
    team.press(offer, "Verify")
    assert "new thread" in text_of(team.told()) and not desk.stores.lessons.read().queries
    team.press(offer, "Verify", "Just the revenue abroad?")
    assert [query.asks for query in desk.stores.lessons.read().queries.values()] == [("Just the revenue abroad?",)]


def test_a_follow_up_is_accepted_only_in_a_curators_words(team, desk):
    team.ask(QUESTION, gives(ALL))
    team.press(team.ask("et sans la France ?", gives(ALL), thread=team.thread), "Wrong")
    team.press(team.told(), "Correct SQL", NET)
    assert "sans la France" not in json.dumps(team.told())
    team.home()
    assert "new thread" in text_of(team.decide("Accept")) and not desk.stores.lessons.read().queries
    team.press(team.told(), "Reword", "Revenue abroad?")
    assert [query.asks for query in desk.stores.lessons.read().queries.values()] == [("Revenue abroad?",)]
    assert not list(desk.stores.review.filed())


def test_settings_win_over_chat_and_the_curator_is_told_so(team, desk):
    team.start(queries={"revenue": {"asks": [QUESTION], "sql": ALL}})
    team.press(team.ask(QUESTION), "Wrong")
    team.press(team.told(), "Correct SQL", NET)
    assert NET in text_of(team.told())
    team.press(team.told(), "Verify", "what's revenue")
    assert "`queries.revenue`, and the file wins" in text_of(team.told())
    assert not desk.stores.lessons.read().queries
    desk.stores.lessons.add(Lessons(queries={"imported": {"asks": [QUESTION], "sql": NET}}))
    assert "Verified query: revenue" in text_of(team.ask(QUESTION))


def test_a_verified_query_replaces_a_taught_one_in_other_words_but_not_a_more_general_one(team, desk):
    general = {"asks": ["What is revenue in {country}?"], "sql": f"{ALL} WHERE country = :country"}
    other = {"asks": ["Show me revenue in France"], "sql": ALL}
    desk.stores.lessons.add(Lessons(queries={"general": general, "other": other}))
    team.press(team.ask("What is revenue in France?"), "Wrong")
    team.press(team.told(), "Correct SQL", f"{ALL} WHERE country <> 'Ireland' AND amount > 200")
    team.press(team.told(), "Verify", "What is revenue in France?")
    assert "in the place of other." in text_of(team.told())
    assert "200.20" in text_of(team.ask("What is revenue in France?"))
    assert "Verified query: general" in text_of(team.ask("What is revenue in Ireland?"))


def test_a_term_is_one_in_any_form_and_settings_define_theirs(team, desk):
    team.start(terms={"NRR": {"means": "MRR kept", "synonyms": ["net retention"]}}, metrics={"turnover": {"sql": ALL}})
    team.ask("teach Big order means over 500", user=team.cy)
    assert "It meant over 500." in text_of(team.ask("teach big orders means over 900", user=team.cy))
    for term, told in (("nrr", "file wins"), ("Net-Retentions", "file wins"), ("turnover", "[metrics.turnover]")):
        assert told in text_of(team.ask(f"teach {term} means anything", user=team.cy))
    assert desk.stores.lessons.read().terms == {"big orders": "over 900"}
    desk.stores.lessons.add(Lessons(terms={"nrr": "imported"}))
    assert team.agent.library.knowledge().terms == {"big orders": "over 900", "NRR": "MRR kept"}
    team.corrects(term="NRR")
    page = team.home()
    assert "file wins" in text_of(page) and "Accept" not in buttons_of(page)


def test_a_curator_confirms_her_own_words_where_she_said_them(team, desk):
    taught = together(tool("remember", term="VIP", text="a buyer from Ireland"), tool("reply", text="Entendido."))
    team.ask("a partir de ahora, VIP es un comprador de Irlanda", taught, user=team.cy)
    assert not desk.stores.lessons.read().terms
    desk.press(team.told(), "Accept", user=team.cy)
    assert desk.stores.lessons.read().terms == {"vip": "a buyer from Ireland"}


def test_a_curator_gets_nothing_that_her_role_cannot_read(team, desk, slack, model):
    team.start(roles=ROLES)
    channel = slack.add_channel("curators")
    desk.services = replace(
        desk.services, teaching=desk.services.teaching.model_copy(update={"channels": {"slack": channel}})
    )
    model.say(
        gives(PAY), gives(ALL), together(tool("remember", text="Rich is a top salary"), tool("reply", text="Ok."))
    )
    for text in ("Top pay?", "And her sales?"):
        desk.say(text, channel=slack.direct())
        team.press(slack.messages(slack.direct())[-1], "Wrong", user=slack.user)
    desk.say("remember what rich means", channel=slack.direct())
    assert "Nothing waits" in text_of(team.home())
    assert "3 items" in text_of(team.home(team.di))
    desk.press(slack.messages(channel)[0], "Show me", user=team.cy)
    assert "your role cannot read" in text_of(team.told()) and "salary" not in str(team.told())
    team.press(team.ask(QUESTION, gives(ALL)), "Wrong", user=slack.user)
    assert "1 item" in text_of(team.home())


def test_unanswered_questions_are_grouped_counted_and_can_be_given_a_query(team, desk):
    asked = (
        "What is our NPS?",
        "Refunds last month?",
        "Signups last month?",
        "show NPS for last quarter",
        "nps in 2024",
    )
    for text in asked:
        team.ask(text, tool("decline", reason="There is no such data."))
    team.ask("and NPS?", tool("decline", reason="No."), thread=team.thread)
    page = text_of(team.home())
    assert "1 item" in page and "Unanswered, 3 times" in page and "Ana" not in page
    team.decide("Dismiss")
    assert sorted(each.report.question for each in desk.stores.review.filed()) == sorted(asked[1:3])
    team.ask(asked[1], tool("decline", reason="No."))
    team.home()
    team.decide("Write SQL", ALL)
    team.decide("Accept")
    assert "Verified query" in text_of(team.ask(asked[1]))


def test_what_learn_proposes_is_in_the_queue_for_those_who_may_read_it(team):
    team.start(roles=ROLES)
    pay = Proposal(id="p", database="shop", kind="metric", table=("", "employees"), name="pay", sql=PAY, evidence=())
    team.agent.learned.change("shop", lambda _: Learned(proposals=(pay,)))
    assert "Nothing waits" in text_of(team.home())
    assert PAY in text_of(team.home(team.di))
    team.decide("Accept", user=team.di)
    assert "pay" in team.agent.metrics.defined() and "Nothing waits" in text_of(team.home(team.di))


def test_the_queue_is_bounded_and_paged_in_chat(team, desk, slack, monkeypatch):
    monkeypatch.setattr(review, "MAX_REPORTS", 5)
    for number in range(6):
        team.ask(f"teach size {number} means {number} items")
    desk.client.zadd("askrow:review:wrong", {'{"version": 2}': time.time()})
    assert "Only curators" in text_of(team.ask("review"))
    desk.ask("review", user=team.cy)
    skip = team.told()
    desk.press(slack.ephemerals(team.cy)[-2], "Dismiss", user=team.cy)
    desk.press(skip, "Skip these", user=team.cy)
    cards = [text_of(each) for each in slack.ephemerals(team.cy) if len(list(actions_of(each))) == 2]
    assert [card.partition("“")[2][:6] for card in cards] == [f"size {number}" for number in (5, 4, 3, 2, 1)]


def test_forgetting_leaves_nothing_of_a_persons_lessons_reports_or_evidence(team, desk, slack):
    team.corrects()
    kept = desk.stores.answers.get(desk.audit()[-1].id)
    theirs = kept.turn.model_copy(
        update={"answer": kept.turn.answer.model_copy(update={"evidence": kept.turn.answer.parts})}
    )
    desk.stores.threads.append(thread_key(kept.place), theirs, "job")
    others = kept.turn.model_copy(
        update={"asker": Asker(id="U9"), "text": "", "answer": kept.turn.answer.saying("failed", "")}
    )
    desk.stores.answers.keep("other", kept.model_copy(update={"turn": others, "follows": theirs}))
    slack.ask("why?")
    running, checkpoint = slack.wait_for(desk.inbox.claim), Checkpoint(rights="", plan="France")
    running.state.checkpoint.save(checkpoint)

    assert desk.stores.forget("ana@example.com", desk.inbox)["reports to curators"] == 1
    running.state.checkpoint.save(checkpoint)  # The worker has yet to hear of it.
    running.state.turn.save(theirs, lambda client: desk.stores.through(client).threads.append("late", theirs))
    assert running.cancelled.is_set() and desk.stores.answers.get("other")
    assert "France" not in json.dumps(snapshots.dump(desk.client))
