"""Help for a newcomer, with questions to try."""

from contextlib import suppress

from agent.core.errors import AskrowError
from agent.core.question import Asker
from workers.chat import Button, ChatError, Message, Press, Reply
from workers.handlers.work import Work

_HELP = """\
Ask me about your data in plain words, and I answer in the thread.
• Follow up in the same thread{mention}: "only in 2024", "as a line chart".
• Say "stop" in the thread to cancel a question.
• Ask for a report, an alert or a digest, such as "send this every Monday at 9". "schedules" lists yours.
• Correct me, or tell me what a word means. I follow it in that thread, and propose it to the curators.
• Start with "sql" to run a query of your own.
• The buttons under an answer show its SQL, give a CSV file or a chart, and let you tell me that it is wrong."""
_MAX_VALUE_LENGTH = 200
_SUGGESTIONS = 5


def show_help(work: Work, message: Message, rest: str) -> bool:
    if rest.strip("?!. ").lower() not in ("", "me", "please"):
        return False  # "Help desk tickets by month" is a question.
    if message.text and not any(map(str.isalpha, message.text)) and work.history:
        return False  # Under an answer, "?" asks about that answer.
    # Help for a command is a passing note, which no thread can hang under.
    work.tell(_help(work, "start" if message.command else "suggest"))
    return True


def welcome(work: Work) -> list[Reply]:
    """For the app's own page. A suggestion is answered in the person's direct messages."""
    return [_help(work, "start")]


def suggest_in_chat(work: Work) -> None:
    if questions := _suggestions(work, alone=True):
        with suppress(ChatError):  # They are offered again each time that the chat is opened.
            work.chat.suggest(work.place, questions)


def _help(work: Work, action: str) -> Reply:
    texts = _suggestions(work, alone=action == "start" or work.place.direct)
    choices = tuple(Button(label=text, action=action, value=text) for text in texts)
    text = _HELP.format(mention=", and mention me" if work.services.access.require_mention else "")
    return Reply(text=text + ("\nTry one of these:" if choices else ""), choices=choices)


def ask_suggestion(work: Work, press: Press) -> None:
    command = press.action == "start"
    place = press.place.top_level() if command else press.place
    asked = f"{press.id}:suggested"
    message = Message(id=asked, place=place, user=press.user, text=press.value, addressed=True, command=command)
    work.forward(message, echo=True)


def _suggestions(work: Work, *, alone: bool) -> list[str]:
    suggest = work.services.answerer.suggestions
    try:
        theirs = suggest(work.asker)
        # A suggestion names tables and columns, which the others who read it may not know of.
        allowed = theirs if alone else suggest(Asker())
    except AskrowError:
        return []
    return [text for text in theirs if text in allowed and len(text) <= _MAX_VALUE_LENGTH][:_SUGGESTIONS]
