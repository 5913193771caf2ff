"""The way of a question when the model can call tools.

retrieve ─→ model ─→ act ─→ check ─→ run ─→ judge: does the reply stand? ─yes→ Answer
              ↑       │       │                │ no
              └───────┴───────┴────────────────┘ a tool's response, an error, or the result and what code noticed
                      └─→ write: a reply in words, checked and filled in ─→ Answer
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answers.parts import as_stored
from agent.answers.references import Unfit
from agent.core.answer import Answer, Draft, Part
from agent.core.errors import BudgetSpent, SetupError, Unavailable
from agent.core.evidence import Evidence
from agent.flows import queries
from agent.flows.ask import looking, prompt, writing
from agent.flows.ask.dialogue import CannotCallTools, Dialogue
from agent.flows.composing import choices_for, compose, doubts_in
from agent.flows.context import RunContext
from agent.flows.queries import Outcome, QueryFailure
from agent.flows.retrieving import Context, gather
from agent.flows.tools.base import Handover, Plan, TextReply
from agent.flows.tools.dispatch import react
from agent.flows.tools.registry import offered
from agent.llm.prompt import Masked, ModelReply
from agent.masking.text import fixed, joined

MAX_REPAIRS = 2
MAX_LOOKS = 2
_UNCHECKED = "This is the plain result, because the model's sentence did not pass the check of its figures."
_UNWRITTEN = "This is the plain result, because the model could not write its reply."
_NO_REPLY = "The model gave no reply that I can use. Ask in other words, or type `help`."
_NO_FIGURES = "The model's reply had figures that no query backs, so I did not post it. Ask for the figure itself."

log = logging.getLogger(__name__)


@dataclass
class State:
    context: Context
    dialogue: Dialogue
    reply: ModelReply | None = None
    responses: tuple[Masked, ...] = ()
    """To the calls of `reply`, should the model be asked again."""
    plan: Plan = field(default_factory=Plan)
    words: TextReply | None = None
    outcomes: tuple[Outcome, ...] = ()
    """Of the latest plan."""
    advised: tuple[Outcome, ...] = ()
    """Queries that went back for being misleading. They are used, with a warning, if nothing better comes."""
    timed_out: tuple[Outcome, ...] = ()
    """Queries that went back for being too slow, which happens once."""
    looked_at: tuple[Outcome, ...] = ()
    """The outcomes that the model was last shown. They are posted plainly if nothing better comes."""
    settled: tuple[tuple[Draft, str], ...] = ()
    """The queries among them that needed no look, each with its sentence."""
    repairs: int = 0
    looks: int = 0
    rejected: bool = False
    """A reply in words has gone back already."""
    doubted: bool = False
    """A sentence was turned down for its figures, which the asker is told if none takes its place."""
    answer: Answer | Handover | None = None


_Run: TypeAlias = Runtime[RunContext]
_ModelOrEnd: TypeAlias = Command[Literal["model", "__end__"]]


def _model(state: State, runtime: _Run) -> Command[Literal["act", "__end__"]]:
    try:
        return Command(goto="act", update={"reply": state.dialogue.ask()})
    except (BudgetSpent, Unavailable, SetupError, CannotCallTools) as error:
        if not (state.looked_at or _themes(runtime.context)):
            raise
        log.warning("A result is posted without the model's words. %s", error)
        return _end(_plainly(state, runtime.context, _UNWRITTEN))


def _act(state: State, runtime: _Run) -> Command[Literal["model", "check", "write", "__end__"]]:
    ctx = runtime.context
    assert state.reply is not None
    reaction = react(ctx, state.reply, may_retry=not state.repairs)
    effect, update = reaction.effect, {"responses": reaction.responses}
    if isinstance(effect, Answer | Handover):
        return _end(effect)
    if isinstance(effect, TextReply):
        return Command(goto="write", update=update | {"words": effect})
    if isinstance(effect, Plan):
        effect = effect.after(state.plan, state.settled)
        if effect.drafts and effect.queries == state.plan.queries:
            return _repeated(state, ctx, effect, reaction.responses)
        return Command(goto="check", update=update | {"plan": effect})
    if reaction.understood:
        state.dialogue.tell(reaction.responses)
        return Command(goto="model")
    queries.record(ctx, success=False)
    if state.repairs >= MAX_REPAIRS:
        return _end(_plainly(state, ctx, _UNWRITTEN) if state.looked_at else Answer.saying("failed", _NO_REPLY))
    state.dialogue.tell(reaction.responses, None if reaction.responses else fixed("The reply was empty."), "repair")
    return Command(goto="model", update={"repairs": state.repairs + 1})


def _repeated(state: State, ctx: RunContext, plan: Plan, responses: tuple[Masked, ...]) -> Command[Any]:
    """The same queries do not go back twice. New words for a result that the model has read are its reply."""
    if state.timed_out and state.outcomes is state.timed_out:
        return _end(_composed(state, ctx, state.outcomes, ()))
    if state.outcomes is not state.looked_at:
        return Command(goto="check", update={"responses": responses, "plan": plan, "repairs": MAX_REPAIRS})
    note = _UNCHECKED if state.doubted else ""
    results = queries.results(state.outcomes)
    if results and all(plan.sentences) and plan.sentences != state.plan.sentences:
        try:
            written = zip(state.outcomes, plan.sentences, strict=True)
            told = [
                writing.foreseen(ctx, state.context, evidence, sentence, seen=ctx.shows_rows or evidence.is_empty)
                for outcome, sentence in written
                for evidence in queries.results([outcome])
            ]
            return _end(_composed(state, ctx, state.outcomes, told))
        except Unfit:
            note = _UNCHECKED
    return _end(_plainly(state, ctx, note))


def _check(state: State, runtime: _Run) -> Command[Literal["model", "run"]]:
    ctx = runtime.context
    outcomes = tuple(queries.check(ctx, draft) for draft in state.plan.drafts)
    if retry := _send_back(state, ctx, queries.errors(ctx, outcomes)):
        return Command(goto="model", update=retry | {"outcomes": outcomes})
    if not state.advised and (retry := _send_back(state, ctx, queries.faults(ctx, outcomes))):
        return Command(goto="model", update=retry | {"outcomes": outcomes, "advised": outcomes})
    if state.advised and any(isinstance(outcome, QueryFailure) for outcome in outcomes):
        return Command(goto="run", update={"outcomes": state.advised, "plan": Plan(parts=state.plan.parts, bare=True)})
    return Command(goto="run", update={"outcomes": outcomes})


def _run(state: State, runtime: _Run) -> Command[Literal["model", "judge", "__end__"]]:
    ctx = runtime.context
    outcomes = tuple(queries.run(ctx, outcome) for outcome in state.outcomes)
    errors = queries.errors(ctx, outcomes)
    if retry := _send_back(state, ctx, errors):
        return Command(goto="model", update=retry | {"outcomes": outcomes})
    if (slow := queries.timeouts(ctx, outcomes)) and not state.timed_out and (retry := _send_back(state, ctx, slow)):
        return Command(goto="model", update=retry | {"outcomes": outcomes, "timed_out": outcomes})
    if outcomes:
        queries.record(ctx, success=not errors)
    if errors and not queries.results(outcomes) and queries.results(state.looked_at):
        return _end(_plainly(state, ctx, _UNWRITTEN))
    return Command(goto="judge", update={"outcomes": outcomes})


def _judge(state: State, runtime: _Run) -> _ModelOrEnd:
    ctx = runtime.context
    verdict = looking.judge(ctx, state.context, state.plan, state.outcomes)
    if not verdict.needs_look or state.looks >= MAX_LOOKS:
        return _end(_composed(state, ctx, state.outcomes, verdict.parts, _UNCHECKED if verdict.doubted else ""))
    looking.show(ctx, state.dialogue, state.responses, state.outcomes, verdict)
    update = {"looked_at": state.outcomes, "looks": state.looks + 1, "doubted": verdict.doubted}
    return Command(goto="model", update=update | {"settled": tuple(verdict.settled)})


def _write(state: State, runtime: _Run) -> _ModelOrEnd:
    ctx, words = runtime.context, state.words
    assert words is not None
    outcomes = state.looked_at
    try:
        told = writing.in_words(ctx, state.context, words, queries.results(outcomes))
    except Unfit as unfit:
        ctx.resources.models.record(ctx.budget.calls[-1], False)
        if state.rejected:
            has_result = outcomes or _themes(ctx)
            return _end(_plainly(state, ctx, _UNCHECKED) if has_result else Answer.saying("failed", _NO_FIGURES))
        problem = fixed("That was not posted. {} Write it again.", ctx.gate.remask(str(unfit)))
        state.dialogue.tell(state.responses, problem, "write")
        return Command(goto="model", update={"rejected": True, "doubted": True})
    if ctx.budget.calls[-1].step == "write":
        ctx.resources.models.record(ctx.budget.calls[-1], True)
    if words.status == "answered" and queries.results(outcomes):
        return _end(_composed(state, ctx, outcomes, told))
    # The model's words take the place of code's own question, whose choices have their queries ready.
    choices = words.choices or choices_for(doubts_in([writing.vetted(ctx, state.context, each) for each in outcomes]))
    told = [part.model_copy(update={"text": as_stored(part.text, [each.label for each in choices])}) for part in told]
    answer = _composed(state, ctx, [each for each in outcomes if isinstance(each, QueryFailure)], told)
    return _end(answer.model_copy(update={"status": "clarify" if choices else words.status, "choices": choices}))


def _send_back(state: State, ctx: RunContext, problems: Sequence[Masked]) -> dict[str, Any] | None:
    """The update that gives the model another try. None if there is no need, or it has had its tries."""
    if not problems or state.repairs >= MAX_REPAIRS:
        return None
    queries.record(ctx, success=False)
    state.dialogue.tell(
        state.responses, fixed("{}\nAnswer again, with all of the queries.", joined(" ", problems)), "repair"
    )
    return {"repairs": state.repairs + 1}


def _plainly(state: State, ctx: RunContext, note: str) -> Answer:
    told = [writing.plain(ctx, state.context, evidence) for evidence in queries.results(state.looked_at)]
    return _composed(state, ctx, state.looked_at, told, note if told or _themes(ctx) else "")


def _themes(ctx: RunContext) -> list[Evidence]:
    """The last that were read for this question. They are posted even if no words tell them."""
    return [each for name, each in ctx.results.items() if each.draft.themes and name not in ctx.earlier_results][-1:]


def _composed(
    state: State, ctx: RunContext, outcomes: Sequence[Outcome], told: Sequence[Part], note: str = ""
) -> Answer:
    if not any(part.table and part.query and part.query.themes for part in told):
        told = [*told, *(writing.plain(ctx, state.context, evidence) for evidence in _themes(ctx))]
    found = [*state.plan.parts, *writing.asides(ctx, state.context, state.plan.asides)]
    outcomes = [writing.vetted(ctx, state.context, each) for each in outcomes]
    return compose(ctx, outcomes, found, [*filter(None, [note]), *state.context.linking.notes], told)


def _end(answer: Answer | Handover) -> Command[Any]:
    return Command(goto="__end__", update={"answer": answer})


_builder = StateGraph(State, context_schema=RunContext)
for _node in (_model, _act, _check, _run, _judge, _write):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "model").compile()


def answer_with_tools(ctx: RunContext) -> Answer | Handover:
    context, tools = gather(ctx), offered(ctx)
    state = State(context, Dialogue(ctx, context, tools, prompt.opening(ctx, context, tools)))
    # The budget ends a question long before this many steps.
    steps = 5 * ctx.budget.limits.model_calls + 10
    answer: Answer | Handover = _GRAPH.invoke(state, {"recursion_limit": steps}, context=ctx)["answer"]
    return answer
