"""The curators' queue as one curator may see it: on the app's page, and by the command `review`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest
from textwrap import shorten
from typing import TYPE_CHECKING

from agent.core.errors import AskrowError
from agent.core.question import Turn
from agent.text.inflection import counted
from workers.chat import Button, Message, Press, Reply
from workers.handlers.curating import correct_button, is_curator, require_curator
from workers.handlers.results import sql_of
from workers.handlers.work import Work
from workers.queue.jobs import thread_key
from workers.store.grouping import grouped
from workers.store.review import KINDS, Filed, Kind, Report

if TYPE_CHECKING:
    from agent.history.learned import Proposal

_ON_THE_PAGE = 12
_IN_CHAT = 4
"""With the line after them, as many replies as Slack takes for one command."""
_FREQUENT = 2
_OTHER_WORDINGS = 3
_NOTHING = "Nothing waits for your review."


@dataclass(frozen=True)
class Item:
    """Reports that say the same, the newest first."""

    filed: Sequence[Filed]

    @property
    def head(self) -> Report:
        """The one that is shown, and that is saved if the item is accepted."""
        reports = [each.report for each in self.filed]
        return next((report for report in reports if report.right), reports[0])

    @property
    def times(self) -> int:
        """Saying it again in the same thread adds nothing, but a direct message is all one thread."""
        reports = (each.report for each in self.filed)
        return len({(one.by.id, thread_key(one.place), one.place.thread or one.time.date()) for one in reports})


def items(work: Work, kind: Kind, holding: str = "") -> Iterator[Item]:
    """All, or the one `holding` the report of that id. Rights are checked only as far as the items are read."""
    may_read = work.services.answerer.curation.sight_of(work.asker)
    for group in grouped(list(work.services.stores.review.filed(kind))):
        if holding and all(each.report.id != holding for each in group):
            continue
        if readable := [each for each in group if may_read(each.report.basis)]:
            yield Item(readable)


def panel(work: Work) -> list[Reply]:
    """For the app's own page."""
    if not is_curator(work):
        return []
    try:
        shown, more = _page(work, 0, _ON_THE_PAGE)
    except AskrowError as error:
        return [Reply(text=f"The review queue cannot be shown. {error}")]
    lead = f"For your review: {counted(len(shown), 'item')}{', and more after these' if more else ''}."
    return [Reply(text=lead if shown else _NOTHING), *shown]


def show_queue(work: Work, message: Message, rest: str) -> bool:
    if rest.strip("?!. "):
        return False  # "Review scores by product" is a question.
    _show(work, 0)
    return True


def show_more(work: Work, press: Press) -> None:
    """Items that were decided on since have left the queue, so it goes on from the first that was not shown."""
    require_curator(work)
    start, _, length = press.value.partition(":")
    gone = max(0, int(length or 0) - _length(work))
    _show(work, max(0, int(start) - gone))


def _length(work: Work) -> int:
    proposals = work.services.answerer.curation.proposals(work.asker)
    return len(proposals) + sum(1 for _ in work.services.stores.review.filed())


def offer_own(work: Work, turn: Turn) -> None:
    """A curator who has taught something need not go to the queue to confirm it."""
    if turn.answer.lessons and is_curator(work):
        own = [each for each in work.services.stores.review.filed("lesson") if each.report.id.startswith(work.job.id)]
        for position, each in enumerate(own):
            work.whisper(card(work, Item([each])), work.state.review_item(position))


def _show(work: Work, start: int) -> None:
    require_curator(work)
    shown, more = _page(work, start, _IN_CHAT)
    for position, reply in enumerate(shown):
        work.whisper(reply, work.state.review_item(position))
    if more:
        skip = Button(label="Skip these", action="review", value=f"{start + _IN_CHAT}:{_length(work)}")
        text = "More is waiting. Decide on these and say `review` again, or skip them."
        work.whisper(Reply(text=text, buttons=(skip,)))
    elif not shown:
        work.whisper(Reply(text="That is the end of the queue. `review` starts again." if start else _NOTHING))
    work.record("reviewed")


def _page(work: Work, start: int, size: int) -> tuple[list[Reply], bool]:
    """The kinds take turns, so that none can crowd out another. Also says whether there is more."""

    def cards(kind: Kind) -> Iterator[Reply]:
        return (card(work, item) for item in items(work, kind) if kind != "unanswered" or item.times >= _FREQUENT)

    learned = map(_learned_card, work.services.answerer.curation.proposals(work.asker))
    in_turn = filter(None, chain.from_iterable(zip_longest(*map(cards, KINDS), learned)))
    found = list(islice(in_turn, start, start + size + 1))
    return found[:size], len(found) > size


def card(work: Work, item: Item) -> Reply:
    head = item.head
    overruled = work.services.answerer.curation.overruled(head.lesson.term) if head.lesson and head.lesson.term else ""
    saves = [
        *(["the term" if head.lesson.term else "the rule"] if head.lesson else ()),
        *(["the corrected SQL"] if head.right and head.right.verifiable else ()),
    ]
    ending = overruled or (f"Accept saves {' and '.join(saves)} for everyone." if saves else "")
    newest = max(each.report.time for each in item.filed)
    button = partial(Button, value=f"{head.id}:{newest.timestamp()}")
    buttons = [button(label="Accept", action="accept")] * bool(saves and not overruled)
    if attempt := head.right or head.wrong:
        buttons.append(correct_button(head.id, attempt.answer, "fix"))
    return Reply(
        text="\n".join(filter(None, (*_lines(item), ending))),
        code=_sql(head),
        buttons=(*buttons, button(label="Dismiss", action="dismiss")),
    )


def _lines(item: Item) -> Iterator[str]:
    head, clipped = item.head, partial(shorten, width=500, placeholder="…")
    times = f", {item.times} times" if item.times > 1 else ""
    if head.kind == "unanswered":
        # Nobody chose to report these, so nobody is named.
        yield f"Unanswered{times}: {clipped(head.question)}"
        others = dict.fromkeys(each.report.question for each in item.filed if each.report.question != head.question)
        yield from (f"Also: {clipped(other)}" for other in islice(others, _OTHER_WORDINGS))
        return
    who = f"{head.by.name or 'someone'} on {head.time.day} {head.time:%b}{times}"
    if head.lesson:
        yield f"{'Correction' if head.wrong else 'Lesson'} from {who}: {head.lesson.sentence}"
    elif head.wrong and head.wrong.answer.status == "answered":
        yield f"Marked wrong by {who}."
    if head.wrong or not head.lesson:
        yield f"Question: {clipped(head.question)}"
    if head.reason:
        yield f"Why: {clipped(head.reason)}"


def _sql(report: Report) -> str:
    """What would be saved comes first, since a long text is cut at its end."""
    attempts = (("Corrected", report.right), ("Failed" if report.kind == "unanswered" else "Wrong", report.wrong))
    return "\n\n".join(f"-- {name}\n{sql_of(one.answer)}" for name, one in attempts if one and one.answer.queries)


def _learned_card(proposal: "Proposal") -> Reply:
    what = f"a default filter on {proposal.name}" if proposal.kind == "filter" else f"the metric {proposal.name}"
    button = partial(Button, value=proposal.id)
    return Reply(
        text="\n".join((f"From past queries: {what}.", *proposal.evidence)),
        code=proposal.sql,
        buttons=(button(label="Accept", action="accept_learned"), button(label="Dismiss", action="dismiss_learned")),
    )
