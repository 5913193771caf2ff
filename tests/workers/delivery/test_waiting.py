"""What Slack shows while an answer is worked out, and that the answer is always a new post."""

import pytest

from agent.core.answer import Answer
from agent.core.errors import Cancelled, Refused
from bot.demo.slack.reading import text_of
from bot.slack.manifest import AGENT_SCOPE
from workers.chat import Reply, TryLater
from workers.delivery import waiting
from workers.delivery.outbox import Outbox

STATUS = "assistant.threads.setStatus"
FAULTS = [{"drop": "after"}, {"drop": "before"}, {"status": 500, "after": True}, {"error": "service_unavailable"}]


def answer_once(desk, happened):
    desk.set(placeholder_seconds=0)
    desk.agent.respond = lambda *_: desk.slack.wait_for(happened) and desk.agent.table("The answer.")
    desk.drain()


def shown(messages):
    return [text_of(one).split("\n")[0] for one in messages if "bot_id" in one]


def as_an_agent(desk):
    desk.slack.scopes.add(AGENT_SCOPE)
    del desk.receiver._api.identity


def test_a_slow_answer_renews_its_status_and_is_posted_once(desk, slack, monkeypatch):
    monkeypatch.setattr(waiting, "RENEW_SECONDS", 0.01)
    slack.fail(STATUS, status=500)
    asked = slack.ask("orders?")
    answer_once(desk, lambda: len(slack.called(STATUS)) > 2 and slack.status(asked))
    assert shown(slack.replies(asked)) == ["The answer."] and not slack.status(asked)
    assert len(slack.called("chat.postMessage")) == 1 and not slack.called("chat.update") and not slack.refused


def test_a_quick_answer_has_no_status(desk, slack):
    desk.ask("orders?")
    assert not slack.called(STATUS)


@pytest.mark.parametrize("threaded", [True, False])
@pytest.mark.parametrize(("how", "left"), [("stop", ["Stopped."]), ("withdraw", [])])
def test_cancelled_work_leaves_no_sign_of_work(desk, slack, threaded, how, left):
    desk.set(placeholder_seconds=0)
    channel = slack.channel if threaded else slack.direct()
    asked = slack.ask("a slow one", channel=channel)

    def slow(question, cancelled):
        slack.wait_for(lambda: slack.status(asked) or shown(slack.messages(channel)))
        if how == "stop":
            slack.say("stop", channel=channel, thread=asked * threaded)
        else:
            desk.inbox.withdraw(desk.client.zrange("askrow:waiting", 0, 0)[0])
        assert cancelled.wait(60)
        raise Cancelled("Stopped.")

    desk.agent.respond = slow
    desk.drain()
    assert shown(slack.messages(channel)) == left and not slack.status(asked)
    assert [entry.outcome for entry in desk.audit()] == ["cancelled"]


@pytest.mark.parametrize("method", ["chat.postMessage", "chat.delete"])
@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_where_the_status_is_refused_a_placeholder_comes_and_goes(desk, slack, method, fault):
    slack.fail(STATUS, error="missing_scope")
    slack.fail(method, times=2, **fault)
    asked = slack.ask("orders?")
    answer_once(desk, lambda: slack.called("chat.postMessage"))
    assert shown(slack.replies(asked)) == ["The answer."] and "edited" not in slack.replies(asked)[0]


def test_a_placeholder_that_may_not_be_deleted_says_that_the_work_is_over(desk, slack):
    slack.fail("chat.delete", error="cant_delete_message")
    slack.say("orders?", channel=slack.direct())
    answer_once(desk, lambda: slack.called("chat.postMessage"))
    assert shown(slack.messages(slack.direct())) == ["Finished.", "The answer."]


def test_a_status_that_is_slow_to_clear_does_not_have_the_question_answered_again(desk, slack):
    desk.set(placeholder_seconds=0, outage_seconds=200)
    slack.fail(STATUS, status=500, times=2, when=lambda arguments: not arguments["status"])
    asked = slack.ask("can I get orders each morning?")

    def refuse(question, cancelled):
        slack.wait_for(lambda: slack.called(STATUS))
        raise Refused("You get that already.")

    desk.agent.respond = refuse
    desk.drain()
    assert len(desk.agent.questions) == 1
    assert shown(slack.replies(asked)) == ["You get that already."] and not slack.status(asked)


def test_a_status_is_cleared_though_its_renewal_was_refused(desk, slack):
    asked = slack.ask("orders?")
    claim = desk.inbox.claim()
    place, shows = claim.state.job.value.event.place, waiting.Waiting(desk.chat, claim, Outbox(desk.chat, claim))
    shows.show(place)
    slack.fail(STATUS, error="restricted_action")
    desk.chat.reserve_update = lambda place: False
    shows.show(place)
    assert slack.status(asked)
    shows.end(place)
    assert not slack.status(asked)


def test_progress_is_removed_though_the_status_cannot_be_cleared(desk, slack):
    asked = slack.ask("why?")
    claim = desk.inbox.claim()
    place, shows = claim.state.job.value.event.place, waiting.Waiting(desk.chat, claim, Outbox(desk.chat, claim))
    shows.show(place)
    shows.show_progress(place, Reply(text="Investigating…"))
    assert shown(slack.replies(asked)) == ["Investigating…"]
    slack.fail(STATUS, status=500)
    with pytest.raises(TryLater):
        shows.end(place)
    assert not shown(slack.replies(asked))


def test_placeholders_stop_when_deletions_are_scarce(desk, slack):
    desk.set(outage_seconds=200)
    desk.chat.reserve_update = lambda place: False
    down = Answer.saying("failed", "Down.").model_copy(update={"retryable": True})
    desk.agent.gives(down, desk.agent.table("The answer."))
    desk.say("orders?", channel=slack.direct())
    assert len(slack.called("chat.postMessage")) == 1


@pytest.mark.parametrize("reached", ["in doubt", "placeholder", "updated", "recorded"])
def test_a_job_that_the_first_release_began_with_a_placeholder_ends_with_one_answer(desk, slack, reached):
    asked = slack.ask("orders?")
    claim = desk.inbox.claim()
    place = claim.state.job.value.event.place
    claim.save("reply placeholder in doubt", "0")
    placeholder = desk.chat.post(place, Reply(text="Working on it…"), f"{claim.id}:reply-placeholder")
    if reached != "in doubt":
        claim.save("reply placeholder", placeholder)
    if reached in ("updated", "recorded"):
        desk.chat.update(place, placeholder, Reply(text="Answer to orders?"))
    if reached == "recorded":
        claim.save("reply", placeholder)
    desk.drain()
    assert shown(slack.replies(asked)) == ["Answer to orders?"]


def test_a_post_that_cannot_be_read_back_is_known_from_its_own_event(desk, slack):
    slack.fail("chat.postMessage", drop="after")
    slack.fail("conversations.replies", error="not_allowed_token_type")
    asked = slack.ask("orders?")
    desk.step()
    slack.echo(slack.replies(asked)[0]["ts"])
    desk.drain()
    assert len(slack.replies(asked)) == 1 and not desk.client.keys("askrow:job:*")


def test_an_agent_suggests_questions_and_answers_direct_messages_in_sessions(desk, slack):
    slack.open_app("messages")
    assert not desk.step()
    as_an_agent(desk)
    slack.open_app("messages")
    desk.drain()
    assert [prompt["message"] for prompt in slack.workspace.prompts[slack.direct()]] == ["How many orders are there?"]

    asked = slack.say("orders?", channel=slack.direct())
    answer_once(desk, lambda: slack.status(asked))
    assert shown(slack.replies(asked)) == ["The answer."] and not slack.status(asked)
    assert slack.called("agents.sessions.setStatus")[0].arguments["title"] == "orders?"

    def stopped(question, cancelled):
        slack.wait_for(lambda: slack.status(further))
        slack.stop_session(further)
        assert cancelled.wait(60)
        raise Cancelled("Stopped.")

    desk.agent.respond = stopped
    further = slack.say("only in 2024", channel=slack.direct())
    desk.drain()
    assert [turn.text for turn in desk.agent.questions[-1].history] == ["orders?"]
    assert shown(slack.replies(further)) == ["Stopped."] and not slack.status(further)
