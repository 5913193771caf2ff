"""From a proposal to an offer: it is checked and stored, and code says in words what will run."""

from datetime import UTC, datetime
from itertools import islice

from agent.core.answer import Answer, Part, Proposal
from agent.core.errors import Refused
from agent.core.question import Scheduled
from agent.text.lists import listed
from workers.chat import Place
from workers.delivery.access import audience_of
from workers.handlers.work import Work
from workers.schedules.periods import dates_in_words, for_any_release
from workers.schedules.schedule import Schedule
from workers.schedules.store import Offer
from workers.schedules.timing import Timing

MAX_PER_PERSON = 20
GONE = "That has been cancelled or changed since. `schedules` lists what you have."


def own_schedules(work: Work) -> list[Schedule]:
    return [each for each in work.services.stores.schedules.all() if is_owner(work, each)]


def is_owner(work: Work, schedule: Schedule) -> bool:
    return schedule.owner.id == work.user and schedule.place.shares_workspace(work.place)


def open_proposal(work: Work) -> Answer | None:
    """The asker's last answer here, if it asked them to confirm something that is still to be done."""
    own = [turn.answer for turn in work.own_turns]
    if not own or (proposal := own[-1].proposal) is None:
        return None
    schedules = work.services.stores.schedules
    is_open = schedules.is_cancelling if proposal.cancels else schedules.offer
    return own[-1] if is_open(own[-1].schedule) else None


def require_room(work: Work, schedule: Schedule, replaces: str) -> None:
    """Raises `Refused` if its owner has it already, or has too many."""
    now, others = datetime.now(UTC), [each for each in own_schedules(work) if each.id != replaces]
    if twin := next((each for each in others if each.does_the_same(schedule, now)), None):
        raise Refused(f"You get that {twin.when} already. `schedules` lists what you have.")
    if len(others) >= MAX_PER_PERSON:
        raise Refused(f"You have {MAX_PER_PERSON} schedules, which is the most. `schedules` lets you cancel one.")


def for_the_model(work: Work) -> list[Scheduled]:
    schedules, about = work.services.stores.schedules, [turn.answer.schedule for turn in work.history]
    offers = [offer.schedule for each in about if each and (offer := schedules.offer(each))]
    offers = [each for each in offers if is_owner(work, each)][-1:]
    return [
        Scheduled(
            id=each.id,
            proposal=each.proposal,
            description=each.description(work.place),
            is_offer=each in offers,
            is_here=each.id in about,
            is_private=not _is_known_here(work, each),
        )
        for each in (*offers, *own_schedules(work))
    ]


def offered(work: Work, answer: Answer, sample: Answer | None = None) -> Answer:
    """The answer that asks for a yes, or says why not. `sample` is what it would send, if `answer` lacks that."""
    proposal = answer.proposal
    assert proposal is not None
    try:
        if proposal.action == "cancel":
            return _cancelling(work, answer, proposal)
        return _starting(work, answer, proposal, sample or answer)
    except Refused as refusal:
        return answer.model_copy(update={"status": "refused", "parts": (Part(text=str(refusal)),), "proposal": None})


def _cancelling(work: Work, answer: Answer, proposal: Proposal) -> Answer:
    """An offer that was never taken up is dropped without asking."""
    found = [_target(work, each) for each in proposal.cancels]
    running = [each.schedule for each in found if each.replaces == each.schedule.id]
    for each in found:
        if each.schedule not in running:
            work.services.stores.schedules.cancel(each.schedule.id)
    if not running:
        dropped = {"parts": (Part(text="All right, I have dropped that."),), "schedule": proposal.cancels[0]}
        return answer.model_copy(update=dropped | {"proposal": None})
    work.services.stores.schedules.propose_cancelling(running[0].id)
    private = answer.private or not all(_is_known_here(work, each) for each in running)
    lines = [f"“{each.question}”: {each.description(_read_in(work, private))}" for each in running]
    text = "\n".join((f"Shall I cancel {'these' if running[1:] else 'this'}?", *lines))
    return _asking(answer, running[0], [Part(text=text)], private)


def _starting(work: Work, answer: Answer, proposal: Proposal, sample: Answer) -> Answer:
    now, schedules = datetime.now(UTC), work.services.stores.schedules
    before = _target(work, proposal.target) if proposal.target else None
    schedule = _schedule(work, proposal, before and before.schedule, sample)
    replaces = before.replaces if before else ""
    runs = list(islice(schedule.runs(now), 3))
    if not runs:
        raise Refused(f"That would never run: {schedule.when} is in the past. Give me a later time.")
    require_room(work, schedule, replaces)
    old = schedules.get(replaces)
    if old and (old.question, old.when) == (schedule.question, schedule.when) and old.does_the_same(schedule, now):
        raise Refused(f"You get that {old.when} already. `schedules` lists what you have.")
    is_past = schedule.is_past_limit(sample)
    state = sample.reading.state if sample.reading else "crossed" if is_past else "clear"
    if before and before.schedule.id != replaces:
        schedules.cancel(before.schedule.id)  # An offer that this one corrects.
    schedules.propose(Offer(schedule, state, replaces))
    private = answer.private or sample.private or bool(before and not _is_known_here(work, before.schedule))
    said = [_question(schedule, _read_in(work, private))]
    if old:
        said.append(f"This takes the place of “{old.question}” {old.when}.")
    first = f"The next {'check' if schedule.is_alert else 'run'}{'s are' if runs[1:] else ' is'}"
    said.append(f"{first} on {listed([schedule.local(run) for run in runs])}, your time.")
    if is_past:
        said.append(f"It is {schedule.threshold} already.")
    elif schedule.is_alert and sample.reading and sample.reading.is_news:
        said.append("That is the case already.")
    if sample.choices:
        said.append("It leaves out what I asked you about. To have that too, pick a choice first.")
    known = {query.sql for turn in work.history for query in turn.answer.queries}
    known |= {draft.sql for draft in before.schedule.drafts} if before else set()
    is_new = schedule.watch or any(query.sql not in known for query in answer.queries)
    shown = [part for part in answer.parts if part.text and is_new]
    parts = [Part(text=" ".join((*said, *dates_in_words(schedule.drafts)))), *shown]
    return _asking(answer, schedule, parts, private)


def _read_in(work: Work, private: bool) -> Place | None:
    return None if private and not work.place.direct else work.place


def _asking(answer: Answer, schedule: Schedule, parts: list[Part], private: bool) -> Answer:
    changes = {"status": "clarify", "parts": tuple(parts), "schedule": schedule.id, "private": private}
    return answer.model_copy(update=changes | {"reading": None})


def _target(work: Work, schedule_id: str) -> Offer:
    """A schedule that is running replaces itself."""
    schedules = work.services.stores.schedules
    running = schedules.get(schedule_id)
    found = Offer(running, "", running.id) if running else schedules.offer(schedule_id)
    if found is None or not is_owner(work, found.schedule):
        raise Refused(GONE)
    return found


def _schedule(work: Work, proposal: Proposal, before: Schedule | None, sample: Answer) -> Schedule:
    assert proposal.recurrence is not None
    if any(draft.themes for draft in proposal.drafts):
        raise Refused(
            "Themes cannot be scheduled, since a model finds them and a schedule runs with none. "
            "Ask for a count, such as of the texts that mention a word, and schedule that."
        )
    place, channel = (before.place, before.channel) if before else (work.place.top_level(), "")
    private = bool(before and before.private) or (sample.private and place.channel == work.place.channel)
    if proposal.channel:
        place, channel = _place(work, proposal.channel)
        private = False
    if place.channel != work.place.channel and not (place.direct or private):
        there = work.run_queries(proposal.title, proposal.drafts, watch=proposal.watch, audience=audience_of(place))
        if there.status != "answered":
            raise Refused(there.text)
        private = there.private or bool(proposal.channel and _rests_on_a_secret(work, proposal, sample))
    elif proposal.channel:
        private = sample.private and not place.direct
    if private and proposal.channel:
        raise Refused(f"Not everyone in {channel or 'this channel'} may see that. I can send it to you alone.")
    timing = Timing.of(proposal.recurrence)
    is_simple = timing and not (proposal.watch or channel)
    return Schedule(
        version=1 if is_simple else 2,
        id=work.job.id,
        owner=work.asker,
        place=place,
        question=proposal.title,
        drafts=tuple(map(for_any_release, proposal.drafts)) if is_simple else proposal.drafts,
        timing=timing or proposal.recurrence,
        threshold=proposal.threshold,
        private=private,
        watch=proposal.watch,
        channel=channel,
    )


def _rests_on_a_secret(work: Work, proposal: Proposal, sample: Answer) -> bool:
    """Anyone here may run its queries and yet it is private, so they hold something that was learned in private."""
    return sample.private and not work.run_queries(proposal.title, proposal.drafts, watch=proposal.watch).private


def _place(work: Work, typed: str) -> tuple[Place, str]:
    if typed in ("me", "here"):
        return (work.direct_place if typed == "me" else work.place).top_level(), ""
    found = work.chat.channel_of(work.place, work.user, typed)
    if found is None:
        raise Refused(f"I find no channel {typed} that we are both in. Join it and add me to it, or ask me there.")
    work.services.access.admit(work.chat, found[0], work.user)
    return found


def _question(schedule: Schedule, here: Place | None) -> str:
    where = schedule.where(here)
    if not schedule.condition:
        contents = f" It shows {schedule.contents}, with what was unusual and why." * bool(schedule.contents)
        return f"Shall I send “{schedule.question}” {schedule.when}, {where}?{contents}"
    back = " and when it comes back" * bool(schedule.threshold)
    return f"Shall I check “{schedule.question}” {schedule.when}, and tell you {where} when {schedule.condition}{back}?"


def _is_known_here(work: Work, schedule: Schedule) -> bool:
    about = any(turn.answer.schedule == schedule.id and not turn.answer.private for turn in work.history)
    return work.place.direct or about or (schedule.place.channel == work.place.channel and not schedule.private)
