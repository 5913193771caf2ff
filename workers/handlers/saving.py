"""Making a term, a rule or a saved query hold for everyone, and saying only what is then true."""

from dataclasses import dataclass

from agent.core.answer import Part
from agent.core.errors import Refused
from agent.core.lesson import MAX_LESSON_CHARACTERS, Lesson
from agent.core.question import Asker, Question
from agent.text.words import words
from workers.handlers.work import Work
from workers.store.lessons import Example, Lessons, name_for

_MAX_RULES = 30


@dataclass(frozen=True)
class Change:
    """Checked, and yet to be made."""

    lessons: Lessons
    said: str
    code: str = ""
    replaces: tuple[str, ...] = ()
    """Saved queries, by name."""

    def make(self, work: Work) -> None:
        work.services.stores.lessons.add(self.lessons, self.replaces)


def require_short(lesson: Lesson) -> None:
    if len(lesson.text) > MAX_LESSON_CHARACTERS:
        raise Refused(
            f"That is over {MAX_LESSON_CHARACTERS} characters, and it would go into many prompts. Shorten it."
        )


def of_lesson(work: Work, lesson: Lesson) -> Change:
    """Raises Refused if it would have no effect, or there is no room for it."""
    taught, text, name = work.services.stores.lessons.read(), lesson.text, lesson.term.lower()
    require_short(lesson)
    if not name:
        if len(taught.rules) >= _MAX_RULES and words(text) not in map(words, taught.rules):
            raise Refused(f"There are {_MAX_RULES} rules, which is the most. `unteach` one, or teach this as a term.")
        return Change(Lessons(rules=(text,)), f"I will follow that rule for every question. To undo it: unteach {text}")
    if why := work.services.answerer.curation.overruled(name):
        raise Refused(why)
    before = taught.meaning_of(name)
    was = f" It meant {before.rstrip('.')}." if before not in ("", text) else ""
    said = f"From now on, “{name}” means {text.rstrip('.')}.{was} To undo it: unteach {name}"
    return Change(Lessons(terms={name: text}), said)


def of_query(work: Work, text: str, part: Part, asked_by: Asker) -> Change:
    """Raises Refused if the query holds only for now or for who asked, or settings answer the question."""
    if not text:
        raise Refused(
            "That question came after others in its thread, and may lean on them. "
            "Give it as someone would ask it in a new thread."
        )
    answerer, question = work.services.answerer, Question(text=text, asker=work.asker)
    query, sql = answerer.generalise(question, part, asked_by)
    name = name_for(query)
    others = tuple(other for other in answerer.curation.displaced(question, query) if other != name)
    instead = f", in the place of {' and '.join(others)}" if others else ""
    return Change(
        Lessons(queries={name: query}, examples={name: Example(question=text, sql=sql)}),
        f"Saved. I now answer “{query.asks[0]}” with this query{instead}. To undo it: unteach {name}",
        query.sql,
        others,
    )
