"""`teach` and `unteach`: the glossary and the rules."""

import re

from agent.core.answer import Answer, Draft
from agent.core.basis import Basis
from agent.core.errors import Refused
from agent.core.lesson import Lesson
from workers.chat import Message, Reply
from workers.handlers.curating import is_curator, require_curator
from workers.handlers.question import ask
from workers.handlers.reporting import with_lessons_noted
from workers.handlers.saving import of_lesson, require_short
from workers.handlers.work import Work

_TERM = re.compile(
    r"(?is)(?:that )?(?:an? |the )?[\"'“‘]?(?P<term>[^\n=]{1,60}?)[\"'”’]?"
    r"(?: means\b:?| ?=(?!.* means\b)) ?(?P<meaning>\S.*)"
)
_USAGE = 'Teach a term ("teach big order means over 500") or a rule ("teach leave out test orders").'


def teach(work: Work, message: Message, rest: str) -> bool:
    term = _term_in(rest)
    if re.match(r"(?i)(me|us)\b", rest) or rest.endswith("?"):
        return False  # "Teach me about our sales" and "Teach hours by school?" are questions.
    if rest and not (term or message.command or is_curator(work)):
        return False  # A rule has no form of its own, so only a curator's words are taken for one.
    # A proposal holds in its thread, so the model would read it.
    if term and not (message.command or is_curator(work) or work.kept_from_model):
        _propose(work, message, Lesson(term=term["term"], text=term["meaning"]))
        return True
    require_curator(work)
    if not rest:
        work.whisper(Reply(text="\n".join((_USAGE, *_listed(work)))))
        return True
    change = of_lesson(work, Lesson(term=term["term"], text=term["meaning"]) if term else Lesson(text=rest))
    change.make(work)
    work.record("taught")
    work.tell(change.said)
    return True


def _propose(work: Work, message: Message, lesson: Lesson) -> None:
    require_short(lesson)
    answer = Answer.saying("answered", "Only curators can change what others get.").teaching((lesson,))
    rights = work.services.answerer.rights_digest(work.asker)
    ask(work, message, ready=with_lessons_noted(work, answer.model_copy(update={"rights": rights})))


def _term_in(text: str) -> re.Match[str] | None:
    term = _TERM.fullmatch(text)
    return term if term and len(term["term"].split()) <= (5 if " means" in text.lower() else 2) else None


def unteach(work: Work, message: Message, rest: str) -> bool:
    require_curator(work)
    work.take_up()
    if not work.state.lesson_removed.once(lambda: bool(rest) and work.services.stores.lessons.remove(rest)):
        raise Refused("Nothing of that name was taught in chat. `teach` alone lists what was.")
    work.record("untaught")
    work.tell("I have forgotten it.")
    return True


def _listed(work: Work) -> list[str]:
    lessons, curation = work.services.stores.lessons.read(), work.services.answerer.curation
    may_read = curation.sight_of(work.asker)
    # A verified question can name what it is about, such as a customer.
    hidden = {
        name
        for name, example in lessons.examples.items()
        if name in lessons.queries
        and not may_read(Basis(rights="", queries=(Draft(sql=example.sql, database=lessons.queries[name].database),)))
    }
    return [
        *(
            f"• {term} means {meaning.rstrip('.')}. {curation.overruled(term)}".strip()
            for term, meaning in lessons.terms.items()
        ),
        *(f"• {rule}" for rule in lessons.rules),
        *(
            f"• {name}: {'(not for your role)' if name in hidden else query.asks[0]}"
            for name, query in lessons.queries.items()
        ),
    ]
