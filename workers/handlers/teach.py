"""`teach` and `unteach`: the glossary and the rules."""

import re

from agent.core.errors import Refused
from workers.chat import Message, Reply
from workers.handlers.curating import is_curator, require_curator
from workers.handlers.work import Work
from workers.store.lessons import Lessons

_TERM = re.compile(
    r"(?is)(?:that )?(?:an? |the )?[\"'“‘]?(?P<term>[^\n=]{1,60}?)[\"'”’]?"
    r"(?: means\b:?| ?=(?!.* means\b)) ?(?P<meaning>\S.*)"
)
_MAX_LENGTH = 500
_MAX_RULES = 30
_USAGE = 'Teach a term ("teach big order means over 500") or a rule ("teach leave out test orders").'


def teach(work: Work, message: Message, rest: str) -> bool:
    term = _term_in(rest)
    if re.match(r"(?i)(me|us)\b", rest) or rest.endswith("?"):
        return False  # "Teach me about our sales" and "Teach hours by school?" are questions.
    if rest and not (term or message.command or is_curator(work)):
        return False  # A rule has no form of its own, so only a curator's words are taken for one.
    require_curator(work)
    store = work.services.stores.lessons
    if not rest:
        work.whisper(Reply(text="\n".join((_USAGE, *_listed(store.read())))))
        return True
    if len(rest) > _MAX_LENGTH:
        raise Refused(f"That is over {_MAX_LENGTH} characters, and it would go into many prompts. Shorten it.")
    if term:
        name = term["term"].lower()
        store.add(Lessons(terms={name: term["meaning"]}))
        said = f"From now on, “{name}” means {term['meaning'].rstrip('.')}. To undo it: unteach {name}"
    elif len(rules := store.read().rules) >= _MAX_RULES and rest not in rules:
        raise Refused(f"There are {_MAX_RULES} rules, which is the most. `unteach` one, or teach this as a term.")
    else:
        store.add(Lessons(rules=(rest,)))
        said = f"I will follow that rule for every question. To undo it: unteach {rest}"
    work.record("taught")
    work.tell(said)
    return True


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


def _listed(lessons: Lessons) -> list[str]:
    return [
        *(f"• {term} means {meaning}" for term, meaning in lessons.terms.items()),
        *(f"• {rule}" for rule in lessons.rules),
        *(f"• {name}: {query.asks[0]}" for name, query in lessons.queries.items()),
    ]
