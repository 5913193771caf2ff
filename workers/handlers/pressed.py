"""The answer that a button belongs to, for those who may use it."""

from agent.core.errors import Refused
from workers.chat import Press
from workers.handlers.work import Work
from workers.store.answers import KeptAnswer


def pressed_answer(work: Work, press: Press, *, asker_only: bool = False) -> KeptAnswer:
    """A private answer is for its asker alone. An open one is also for the others in its channel."""
    kept = work.services.stores.answers.get(press.value.partition(":")[0])
    if kept is None:
        raise Refused("I no longer have this answer. Ask the question again for a fresh one.")
    here, there = press.place, kept.place
    own = press.user == kept.turn.asker.id
    private = kept.turn.answer.private or there.direct
    in_sight = here.channel == there.channel and (there.direct or not private)
    may_use_here = here.shares_workspace(there) and (in_sight or (own and here.direct))
    if not may_use_here or (not own and (private or asker_only)):
        raise Refused("This button is for the person who asked. Ask me yourself, and I will answer with your rights.")
    return kept
