"""`access.require_mention`, through real bot and worker processes."""

import threading

from tests.end_to_end.chats import reply_to
from tests.support.scripted_model import answer

MORE_SETTINGS = "[access]\nrequire_mention = true\n"


def test_only_a_mention_reaches_the_model_and_exact_forms_need_none(chat):
    chat.model.say(answer("SELECT hire_date FROM employees WHERE first_name = 'Hugo'", "Hired on {hire_date}."))
    thread = chat.ask("When was Hugo hired?")
    chat.reply(thread, "I wonder about lunch")
    chat.reply(thread, "so do I, lunch!", user=chat.platform.add_user("Ben Okri"))
    chat.reply(thread, "2")
    reply_to(chat, thread, "SELECT hire_date")
    chat.settle()
    assert (len(chat.replies(thread)), len(chat.model.requests)) == (2, 1)

    stopped = threading.Event()
    chat.model.say(lambda request: stopped.wait(120) and "Too late.")
    chat.mention(thread, "and the others?")
    chat.wait_for(lambda: len(chat.model.requests) == 2)
    chat.reply(thread, "stop")
    reply_to(chat, thread, "Stopped.")
    stopped.set()
    assert "lunch" not in chat.model.sent + chat.run("audit", "--json")
