"""A job's hash has the first release's names and encodings, since its workers and ours may take turns on one job."""

from operator import attrgetter

import pytest

from agent.core.question import Asker
from workers.chat import Place
from workers.queue.state import JobState

PLACE = '{"platform":"slack","workspace":"T","channel":"D","thread":"","direct":true,"address":""}'
ASKER = '{"id":"U","name":"Zoë","email":"","groups":[],"timezone":"UTC"}'
STEPS = [
    ("place", Place(platform="slack", workspace="T", channel="D", direct=True), "place", PLACE),
    ("asker", Asker(id="U", name="Zoë"), "asker", ASKER),
    ("lookup_outage", 1.5, "lookup outage", "1.5"),
    ("answer_outage", 1.5, "answer outage", "1.5"),
    ("is_request", True, "request", "yes"),
    ("is_request", False, "request", ""),
    ("charged", 1.5, "charged", "1.5"),
    ("outcome", "answered", "outcome", "answered"),
    ("failure", "Down.", "failure", "Down."),
    ("apologising", None, "apologising", "1"),
    ("remembered", None, "remembered", "1"),
    ("timed", None, "timed", "1"),
    ("open_to_curators", False, "open to curators", ""),
    ("lesson_removed", True, "removed", "yes"),
    ("schedule_settled", "Scheduled.", "started", "Scheduled."),
    ("alert_was", "crossed", "was", "crossed"),
    ("was_failing", True, "told before", "yes"),
    ("reply.message_id", "17.1", "reply", "17.1"),
    ("reply.in_doubt", 0.0, "reply in doubt", "0.0"),
    ("reply.in_doubt", None, "reply in doubt", ""),
    ("reply.rerouted", None, "reply rerouted", "1"),
    ("reply.direct.placeholder.in_doubt", 1.5, "reply direct placeholder in doubt", "1.5"),
    ("parent.message_id", "17.1", "parent", "17.1"),
    ("private_reply.message_id", "17.1", "private", "17.1"),
    ("no_private_way.message_id", "17.1", "no private way", "17.1"),
    ("curators_report.message_id", "17.1", "curators", "17.1"),
    ("whisper.progress", "begun", "whisper", "begun"),
    ("whisper.direct.message_id", "17.1", "whisper direct", "17.1"),
]


def state_over(fields):
    fields["arrived"] = "100.5"
    return JobState(fields, lambda field, text, also: fields.update({field: text}))


@pytest.mark.parametrize(("step", "value", "field", "text"), STEPS)
def test_a_step_is_written_and_read_as_the_first_release_does(step, value, field, text):
    fields = {}
    unsaved = attrgetter(step)(state_over(fields))
    assert not unsaved.done
    unsaved.save(value)
    assert fields == {"arrived": "100.5", field: text}
    assert attrgetter(step)(state_over({field: text})).once(lambda: pytest.fail("It was done again.")) == value


def test_so_are_an_attachments_steps():
    fields = {}
    send = state_over(fields).attachment("csv", 1)
    send.progress.save("failed")
    send.error.save("Too large.")
    send.error_note.progress.save("begun")
    assert fields == {"arrived": "100.5", "csv 1": "failed", "csv 1 error": "Too large.", "csv 1 note": "begun"}


def test_a_field_of_a_newer_worker_outlasts_a_try(desk, slack):
    slack.ask("orders?")
    [job] = desk.client.keys("askrow:job:*")
    desk.client.hset(job, "newer step", "1")
    slack.fail("chat.postMessage", status=429)
    desk.step()
    assert desk.client.hexists(job, "turn") and desk.client.hget(job, "newer step") == "1"
