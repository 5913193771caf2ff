"""The way of an investigation.

retrieve ─→ gather ─→ model ─→ conclude: does its check hold, and do its figures pass? ─yes→ Answer
              ↑        │ ↑        │ no
              └────────┘ └────────┘

The evidence is stored after each round. A later try at the question starts from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from langchain_core.messages import ToolCall
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answers.references import Unfit
from agent.core.answer import Answer
from agent.core.budget import Budget
from agent.core.errors import BudgetSpent, QueryTimeout, SetupError, Unavailable
from agent.core.journal import Checkpoint, Step
from agent.flows import concealing
from agent.flows.ask.dialogue import CannotCallTools, Dialogue
from agent.flows.ask.writing import in_words
from agent.flows.audience import is_open
from agent.flows.context import RunContext
from agent.flows.drafts import only_sql_in
from agent.flows.investigate import prompt, writing
from agent.flows.investigate.checking import Verdict, run_check
from agent.flows.investigate.prompt import LAST_CALL
from agent.flows.investigate.tools import TOOLS, Report, RunQuery, offered
from agent.flows.retrieving import Context, gather
from agent.flows.tools import rounds
from agent.flows.tools.base import Handover, TextReply, Tool
from agent.flows.tools.dispatch import NOT_JSON, ToolError, parse
from agent.flows.tools.handovers import Investigate
from agent.flows.tools.replies import AskUser, Decline, Reply
from agent.llm.prompt import Masked, ModelReply
from agent.masking.text import fixed, joined, text_of
from agent.text.inflection import counted

MAX_REVISIONS = 2
"""How often a report goes back to its writer."""
_RESERVE = 0.25
"""The share of the time that is kept for the report."""
_UNWRITTEN = "The model's report did not pass the check of its figures."


@dataclass
class State:
    context: Context
    dialogue: Dialogue
    checkpoint: Checkpoint
    labels: dict[str, str]
    """What each result is about. All steps share this one, so that it outlasts a step that fails."""
    calls: Sequence[ToolCall]
    """To be made next."""
    responses: Sequence[Masked] = ()
    """To the calls of the model's last reply."""
    invalid: int = 0
    """How many more calls that reply had, which could not be read."""
    ending: Tool | None = None
    revisions: int = 0
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """Of each check that has run."""
    answer: Answer | None = None


_Run: TypeAlias = Runtime[RunContext]


def _gather(state: State, runtime: _Run) -> Command[Literal["model"]]:
    ctx = runtime.context
    tools = [parse(ctx, call, TOOLS) for call in state.calls]
    ctx.journal.show(concealing.words(ctx, _progress(ctx, state.context, state.checkpoint, tools)))
    made = rounds.run_calls(ctx, state.calls, tools)
    state.labels |= {
        name: writing.plain_words(ctx, state.context, each.tool.about)
        for each in made
        if isinstance(each.tool, RunQuery)
        for name in each.results
    }
    checkpoint = _stored(state, ctx, [rounds.step(each.call, each.response) for each in made])
    responses = [*(each.response for each in made), *[NOT_JSON.told] * state.invalid] or [fixed("The reply was empty.")]
    return Command(goto="model", update={"checkpoint": checkpoint, "responses": responses})


def _model(state: State, runtime: _Run) -> Command[Literal["gather", "conclude", "__end__"]]:
    ctx, dialogue = runtime.context, state.dialogue
    is_last = _is_last_call(ctx.budget)
    remark = fixed(LAST_CALL) if is_last else fixed("")
    if dialogue.has_begun:
        dialogue.tell(state.responses, remark)
    else:
        dialogue.add(joined("\n", (prompt.so_far(ctx, state.checkpoint), remark)))
    reply = dialogue.ask()
    calls, invalid = _calls_in(reply), len(reply.invalid_tool_calls)
    ending: Tool | ToolError | None
    if is_last and (reports := [call for call in calls if call["name"] == Report.name]):
        ending = parse(ctx, reports[0], TOOLS)  # The calls beside it can no longer be made.
    else:
        ending = parse(ctx, calls[0], TOOLS) if len(calls) == 1 and not invalid else None
    if words := ending.text if isinstance(ending, Reply) else "" if calls or invalid else text_of(reply):
        ending = Report(finding=words)
    if isinstance(ending, Report | AskUser | Decline):
        return Command(goto="conclude", update={"ending": ending, "calls": calls, "invalid": invalid})
    if is_last:
        return _unconcluded(state, ctx, _out_of_budget(ctx.budget))
    return Command(goto="gather", update={"calls": calls, "invalid": invalid})


def _calls_in(reply: ModelReply) -> list[ToolCall]:
    """A reply that is only SQL counts as a query."""
    sql = "" if reply.tool_calls or reply.invalid_tool_calls else only_sql_in(text_of(reply))
    return [ToolCall(name=RunQuery.name, args={"about": "", "sql": sql}, id=None)] if sql else reply.tool_calls


def _conclude(state: State, runtime: _Run) -> Command[Literal["model", "__end__"]]:
    ctx, context, report = runtime.context, state.context, state.ending
    assert report is not None
    if not isinstance(report, Report):
        return _in_words(state, ctx, report.use(ctx))
    verdict = _tested(state, ctx, report)
    written = writing.write(ctx, context, report, verdict)
    ctx.resources.models.record(ctx.budget.calls[-1], not written.problems)
    refuted = (*state.checkpoint.refuted, *[report.finding] * (verdict.holds is False))
    problems = [*written.problems, *filter(None, [verdict.told])]
    if problems and _may_revise(state, ctx):
        return _revise(state, ctx, problems, refuted)
    if written.finding is None:
        return _unconcluded(state, ctx, _UNWRITTEN)
    tested = writing.REFUTED if report.finding in refuted else "" if verdict.holds else writing.UNTESTED
    note = " ".join(filter(None, (tested, writing.LEFT_OUT * bool(written.problems))))
    passages = [written.finding, *written.rest]
    return _end(writing.concluded(ctx, context, report, passages, state.labels, note))


def _tested(state: State, ctx: RunContext, report: Report) -> Verdict:
    """A report that went back for its words does not run its check again."""
    query = report.check.model_dump_json(exclude={"says"}) if report.check else ""
    if query not in state.verdicts:
        try:
            state.verdicts[query] = run_check(ctx, report.check)
        except BudgetSpent:
            return Verdict()
    return state.verdicts[query]


def _in_words(state: State, ctx: RunContext, words: object) -> Command[Any]:
    """A question back, or a refusal."""
    assert isinstance(words, TextReply)
    try:
        parts = in_words(ctx, state.context, words, ())
    except Unfit as unfit:
        if _may_revise(state, ctx):
            return _revise(state, ctx, [ctx.gate.remask(str(unfit))])
        return _unconcluded(state, ctx, _UNWRITTEN)
    return _end(Answer(status=words.status, parts=tuple(parts), choices=words.choices))


def _may_revise(state: State, ctx: RunContext) -> bool:
    try:
        ctx.budget.allow_model_call()
    except BudgetSpent:
        return False
    return state.revisions < MAX_REVISIONS


def _revise(state: State, ctx: RunContext, problems: Sequence[Masked], refuted: Sequence[str] = ()) -> Command[Any]:
    told = joined("\n", (fixed("That was not posted."), *problems))
    checkpoint = _stored(state, ctx, [rounds.step(call, told) for call in state.calls], refuted)
    update = {
        "responses": [told] * max(1, len(state.calls) + state.invalid),
        "revisions": state.revisions + 1,
        "checkpoint": checkpoint,
    }
    return Command(goto="model", update=update)


def _is_last_call(budget: Budget) -> bool:
    """Whether another round would leave too little for the report. A prompt only grows."""
    limits, last = budget.limits, next(call for call in reversed(budget.calls) if call.step != "read")
    slowest = max(call.seconds for call in budget.calls)
    return (
        budget.calls_left <= 1
        or budget.tokens + 1.5 * (last.input_tokens + last.output_tokens) >= limits.tokens
        or limits.seconds - budget.seconds < max(_RESERVE * limits.seconds, 2.5 * slowest)
    )


def _out_of_budget(budget: Budget) -> str:
    used = f"{counted(len(budget.calls), 'model call')} and {budget.seconds:.0f} seconds"
    return f"The budget ran out after {used}. Ask something narrower, or have `[budget]` raised."


def _progress(ctx: RunContext, context: Context, checkpoint: Checkpoint, tools: Sequence[Tool | ToolError]) -> str:
    """The model's words can name what only the asker may see, so some audiences get only a count."""
    done = f"{counted(len(checkpoint.results), 'result')} so far." if checkpoint.results else ""
    if not is_open(ctx):
        return f"Investigating… {done}".strip()
    plan = writing.plain_words(ctx, context, checkpoint.plan)
    now = [writing.plain_words(ctx, context, tool.about) for tool in tools if isinstance(tool, RunQuery)]
    return "\n".join(filter(None, (f"Investigating… {plan}".strip(), *(f"• {each}" for each in now if each), done)))


def _stored(state: State, ctx: RunContext, steps: Sequence[Step], refuted: Sequence[str] = ()) -> Checkpoint:
    before = state.checkpoint
    checkpoint = Checkpoint(
        rights=ctx.rights_digest,
        plan=before.plan,
        steps=(*before.steps, *steps),
        results=writing.gathered(ctx),
        labels=state.labels,
        refuted=tuple(refuted) or before.refuted,
        seen=tuple(ctx.seen),
        notes=tuple(ctx.notes),
        facts=tuple(ctx.facts),
        told_in_private=ctx.told_in_private,
        lessons=ctx.lessons,
        stand_ins=ctx.gate.placeholders,
        calls=tuple(ctx.budget.calls),
        seconds=ctx.budget.seconds,
    )
    ctx.journal.keep(checkpoint)
    return checkpoint


def _unconcluded(state: State, ctx: RunContext, reason: str) -> Command[Any]:
    return _end(writing.unconcluded(ctx, state.labels, reason))


def _end(answer: Answer) -> Command[Any]:
    return Command(goto="__end__", update={"answer": answer})


_builder = StateGraph(State, context_schema=RunContext)
for _node in (_gather, _model, _conclude):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "gather").compile()


def investigate(ctx: RunContext, handover: Handover) -> Answer:
    begun = (parse(ctx, call, TOOLS) for call in handover.calls)
    plan = next((each.plan for each in begun if isinstance(each, Investigate)), "")
    return _run(ctx, Checkpoint(rights=ctx.rights_digest, plan=plan), handover.calls)


def resumed(ctx: RunContext) -> Answer | None:
    """None unless an earlier try left evidence that was gathered under the rights that the asker has now."""
    checkpoint = ctx.journal.last()
    if checkpoint is None or checkpoint.rights != ctx.rights_digest:
        return None
    ctx.budget.resume(checkpoint.calls, checkpoint.seconds)
    ctx.gate = ctx.new_gate(checkpoint.stand_ins)
    ctx.seen += checkpoint.seen
    ctx.notes += checkpoint.notes
    ctx.facts += checkpoint.facts
    ctx.told_in_private = checkpoint.told_in_private
    ctx.lessons = checkpoint.lessons
    return _run(ctx, checkpoint)


def _run(ctx: RunContext, checkpoint: Checkpoint, calls: Sequence[ToolCall] = ()) -> Answer:
    ctx.budget.limits = limits = ctx.resources.settings.budget.for_investigations
    labels = dict(checkpoint.labels)
    try:
        context = gather(ctx, also=ctx.gate.unmask(checkpoint.plan))
        ctx.forget_results()
        tools = offered(ctx)
        dialogue = Dialogue(ctx, context, tools, prompt.opening(ctx, context, tools))
        ctx.results |= checkpoint.results
        state = State(context, dialogue, checkpoint, labels, calls)
        answer: Answer = _GRAPH.invoke(state, {"recursion_limit": 3 * limits.model_calls + 10}, context=ctx)["answer"]
    except (BudgetSpent, QueryTimeout, SetupError) as error:
        return writing.unconcluded(ctx, labels, str(error))
    except CannotCallTools:
        return writing.unconcluded(ctx, labels, "The model that is left cannot call tools.")
    except Unavailable as outage:
        if not writing.gathered(ctx):
            raise
        return writing.interrupted(ctx, labels, str(outage))
    return answer
