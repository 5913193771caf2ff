"""What goes into the curators' queue: an answer that is wrong, a lesson from a thread, a question with no answer."""

from collections.abc import Sequence
from datetime import UTC, datetime

from agent.core.answer import Answer
from agent.core.basis import Basis
from agent.core.files import digest
from agent.core.question import Asker, Turn
from agent.text.words import term_key, words
from workers.chat import Place
from workers.handlers.work import Work
from workers.phrases import WAS_WRONG, as_first_asked
from workers.queue.jobs import thread_key
from workers.store.answers import KeptAnswer, fingerprint
from workers.store.review import Attempt, Filed, Kind, Report

_EARLIER_TURNS = 6
"""As many as a model is shown."""


def with_lessons_noted(work: Work, answer: Answer) -> Answer:
    if not (answer.lessons and work.services.teaching.curators):
        return answer
    return answer.noting("Proposed to the curators, who decide whether it holds for everyone.")


def report_turn(work: Work, turn: Turn) -> None:
    """Whatever this job's own turn has for curators."""
    answer, follows = turn.answer, work.job.follows
    is_second_try = follows is not None and WAS_WRONG in turn.text
    if work.state.reported.done or not (answer.lessons or is_second_try or _is_unanswered(answer)):
        return
    earlier = _before(work, work.place, turn)
    corrected = follows if is_second_try else None
    if not corrected and any(lesson.corrects for lesson in answer.lessons):
        corrected = next((each for each in reversed(earlier) if _can_be_corrected(each.answer)), None)
    basis = Basis.of([*(each.answer for each in (*earlier, *filter(None, [corrected]))), answer])
    plain = _report(work, "lesson", turn, work.place, basis)
    reports = [plain.model_copy(update={"lesson": lesson}) for lesson in answer.lessons]
    if corrected:
        count_against(work, corrected)
        reports = _with_correction(work, reports or [plain], corrected, turn)
    elif not reports and not is_second_try:
        reports = [plain.model_copy(update={"kind": "unanswered", "wrong": Attempt.of(turn)})]
    _file(work, [each.model_copy(update={"id": f"{each.id}-{at}"}) for at, each in enumerate(reports)], corrected)


def report_wrong(work: Work, kept: KeptAnswer, reason: str) -> None:
    report = _report(work, "wrong", kept.turn, kept.place, basis_of(work, kept))
    if not work.state.reported.done:
        _file(work, [report.model_copy(update={"reason": reason, "wrong": Attempt.of(kept.turn)})], kept.turn)


def count_against(work: Work, turn: Turn) -> None:
    """From here on it cannot be verified. The router hears of it once."""
    if work.services.stores.answers.first_verdict(fingerprint(turn), "wrong"):
        work.services.answerer.judge(turn.answer, good=False)


def basis_of(work: Work, kept: KeptAnswer) -> Basis:
    return Basis.of([each.answer for each in (*_before(work, kept.place, kept.turn), kept.turn)])


def is_follow_up(work: Work, place: Place, turn: Turn) -> bool:
    """Whether its thread began with another question. Only a reader can tell whether it leans on that."""
    return any(as_first_asked(first.text) != as_first_asked(turn.text) for first in _before(work, place, turn)[:1])


def propose_fix(work: Work, wrong: Attempt, trial: Turn) -> None:
    """Until it is verified, a curator's correction waits in the queue, in the reports of the `wrong` answer."""
    filed = work.services.stores.review.filed("lesson", "wrong")
    about_it = [each for each in filed if each.report.wrong and each.report.wrong.fingerprint == wrong.fingerprint]
    if not work.state.reported.done:
        fixed = [with_fix(work, each.report, trial) for each in about_it]
        work.save(work.state.reported, None, lambda stores: stores.review.replace(about_it, fixed))


def with_fix(work: Work, report: Report, trial: Turn) -> Report:
    """With a curator's own query, which may read more than the asker can. Its id is new, so old buttons miss it."""
    fix = Basis.of([trial.answer])
    basis = report.basis.model_copy(update={"rights": fix.rights, "queries": report.basis.queries + fix.queries})
    changes = {"id": f"{work.job.id}-{digest(report.id)[:8]}", "time": datetime.now(UTC), "basis": basis}
    kind = "wrong" if report.kind == "unanswered" else report.kind
    return report.model_copy(update=changes | {"right": Attempt.of(trial), "kind": kind})


def _is_unanswered(answer: Answer) -> bool:
    """A model read it and could not help. An outage says nothing about the question."""
    return answer.status in ("refused", "failed") and bool(answer.calls) and not answer.retryable


def _can_be_corrected(answer: Answer) -> bool:
    """Not words about an earlier result, which is then what is meant, and not the mere noting of a lesson."""
    return bool(answer.results) or (answer.status == "answered" and not (answer.queries or answer.lessons))


def _before(work: Work, place: Place, turn: Turn) -> list[Turn]:
    """The turns that the model may have been shown with this one."""
    history = work.services.stores.threads.history(thread_key(place))
    marks = [fingerprint(each) for each in history]
    before = history[: marks.index(own)] if (own := fingerprint(turn)) in marks else history
    return [
        each
        for each in before
        if (each.answer.rights == turn.answer.rights if each.asker.id == turn.asker.id else not each.answer.private)
    ][-_EARLIER_TURNS:]


def _report(work: Work, kind: Kind, turn: Turn, place: Place, basis: Basis) -> Report:
    return Report(
        id=work.job.id,
        kind=kind,
        time=datetime.now(UTC),
        by=_named(work.asker),
        asker=_named(turn.asker),
        place=place,
        question=as_first_asked(turn.text),
        is_follow_up=is_follow_up(work, place, turn),
        basis=basis,
    )


def _named(asker: Asker) -> Asker:
    return Asker(id=asker.id, name=asker.name, email=asker.email)


def _with_correction(work: Work, reports: Sequence[Report], corrected: Turn, turn: Turn) -> list[Report]:
    """One of them gets the two queries."""
    own = next((each for each in reports if each.lesson and each.lesson.corrects), reports[0])
    wrong, right = Attempt.of(corrected), Attempt.of(turn)
    reworded = own.lesson and own.lesson.question
    changes = {
        "kind": "lesson" if own.lesson else "wrong",
        "asker": _named(corrected.asker),
        "question": reworded or as_first_asked(corrected.text),
        "is_follow_up": not reworded and is_follow_up(work, work.place, corrected),
        "reason": turn.text.rpartition(WAS_WRONG)[2],
        "wrong": wrong,
        "right": right if turn.answer.results and right.statements != wrong.statements else None,
    }
    return [each.model_copy(update=changes) if each is own else each for each in reports]


def _file(work: Work, reports: Sequence[Report], wrong: Turn | None) -> None:
    """They replace what this person said before of the same answer or term. The `wrong` query is proposed no more."""
    if not work.services.teaching.curators:
        return
    mark = fingerprint(wrong) if wrong else None
    terms = set(filter(None, map(_term, reports)))
    filed = list(work.services.stores.review.filed("lesson", "wrong")) if mark or terms else []
    own = (each for each in filed if each.report.by.id == work.user)
    repeated = [each for each in own if _is_bare_complaint(each.report, mark) or _term(each.report) in terms]
    others = (each for each in filed if each not in repeated)
    disproved = [each for each in others if each.report.right and each.report.right.fingerprint == mark]
    new = [*(each.report.model_copy(update={"right": None}) for each in disproved), *reports]
    work.save(work.state.reported, None, lambda stores: stores.review.replace([*disproved, *repeated], new))


def _term(report: Report) -> tuple[str, ...]:
    return term_key(report.lesson.term) if report.lesson else ()


def _is_bare_complaint(report: Report, mark: str | None) -> bool:
    return bool(report.wrong and report.wrong.fingerprint == mark and not (report.lesson or report.right))


def settled_by(work: Work, question: str, right: Attempt) -> list[Filed]:
    """The reports that need no curator once this query is saved for this question."""
    return [
        each
        for each in work.services.stores.review.filed("wrong", "unanswered")
        if words(each.report.question) == words(question)
        or (each.report.right and each.report.right.statements == right.statements)
    ]
