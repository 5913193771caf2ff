"""The way of a question.

recall ─→ ground ─→ model ⇄ tools ─→ check ─→ run ─→ compose

Two ways are shorter, and both join at `check` with no model call: `recall` knows a picked choice and a person's own
SQL, and `ground` knows a saved query. From `check` and `run`, what a model can mend goes back to it.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.core.answer import Answer
from agent.core.errors import BadQuery
from agent.flows import queries
from agent.flows.ask.prompt import full_prompt
from agent.flows.ask.reply import NO_QUERY, react, sql_in
from agent.flows.ask.tool import Final
from agent.flows.ask.tools import guessed
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.conversation.hidden import hidden_subject
from agent.flows.conversation.recall import recall
from agent.flows.no_tools.prompt import short_prompt
from agent.flows.queries import Outcome, PreparedQuery, QueryFailure
from agent.flows.retrieving import Context, gather
from agent.llm.prompt import Prompt
from agent.saved.matching import verified_draft
from agent.saved.rerun import as_of_today

MAX_REPAIRS = 2


@dataclass
class State:
    context: Context | None = None
    exchange: tuple[BaseMessage, ...] = ()
    """What has passed between the model and its tools."""
    reply: AIMessage | None = None
    mistakes: tuple[tuple[str, str], ...] = ()
    """Each reply that went back to the model, and why."""
    final: Final = Final()  # noqa: RUF009 (it is frozen)
    outcomes: tuple[Outcome, ...] = ()
    advised: tuple[Outcome, ...] = ()
    """Queries that went back for being misleading. They are used, with a warning, if nothing better comes."""
    answer: Answer | None = None


_Run: TypeAlias = Runtime[RunContext]


def _recall(state: State, runtime: _Run) -> Command[Literal["ground", "check", "__end__"]]:
    ctx = runtime.context
    known = tuple(as_of_today(ctx, draft) for draft in ctx.question.drafts) or recall(ctx)
    if isinstance(known, Answer):
        return Command(goto="__end__", update={"answer": known})
    return Command(goto="check", update={"final": Final(drafts=known)}) if known else Command(goto="ground")


def _ground(state: State, runtime: _Run) -> Command[Literal["model", "check", "__end__"]]:
    ctx = runtime.context
    if saved := verified_draft(ctx):
        return Command(goto="check", update={"final": Final(drafts=(saved,))})
    found = None if ctx.resources.models.call_tools and ctx.resources.databases else guessed(ctx)
    if isinstance(found, Answer):
        return Command(goto="__end__", update={"answer": found})
    if found:
        return Command(goto="check", update={"final": found})
    return Command(goto="model", update={"context": gather(ctx)})


def _model(state: State, runtime: _Run) -> Command[Literal["tools"]]:
    ctx, context = runtime.context, state.context
    assert context is not None

    def prompt(can_call_tools: bool) -> Prompt:
        if can_call_tools:
            return full_prompt(ctx, context, state.exchange)
        return short_prompt(ctx, context, state.mistakes[-1] if state.mistakes else None)

    step: Literal["repair", "write_sql"] = "repair" if state.mistakes else "write_sql"
    return Command(goto="tools", update={"reply": ctx.gate.ask(step, prompt, escalate=bool(state.mistakes))})


def _tools(state: State, runtime: _Run) -> Command[Literal["model", "check", "__end__"]]:
    assert state.reply is not None
    reaction = react(runtime.context, state.reply, may_retry=not state.mistakes)
    update: dict[str, Any] = {"exchange": (*state.exchange, state.reply, *reaction.responses)}
    if isinstance(reaction.result, Answer):
        return Command(goto="__end__", update={"answer": reaction.result})
    if reaction.result is not None:
        return Command(goto="check", update=update | {"final": reaction.result})
    if not reaction.understood:
        _record(runtime.context, success=False)
        if len(state.mistakes) >= MAX_REPAIRS:
            text = "The model kept replying without a query. Ask about the data in other words, or type `help`."
            return Command(goto="__end__", update={"answer": Answer.saying("failed", text)})
        update["mistakes"] = (*state.mistakes, (state.reply.text, NO_QUERY))
    return Command(goto="model", update=update)


def _check(state: State, runtime: _Run) -> Command[Literal["model", "run"]]:
    ctx = runtime.context
    outcomes = tuple(queries.check(ctx, draft) for draft in state.final.drafts)
    if retry := _send_back(state, ctx, _errors(ctx, outcomes)):
        return Command(goto="model", update=retry)
    advice = [fault.for_model for outcome in outcomes if isinstance(outcome, PreparedQuery) for fault in outcome.faults]
    if not state.advised and (retry := _send_back(state, ctx, advice)):
        return Command(goto="model", update=retry | {"advised": outcomes})
    broken = any(isinstance(outcome, QueryFailure) for outcome in outcomes)
    return Command(goto="run", update={"outcomes": state.advised if broken and state.advised else outcomes})


def _run(state: State, runtime: _Run) -> Command[Literal["model", "compose"]]:
    outcomes = tuple(queries.run(runtime.context, outcome) for outcome in state.outcomes)
    errors = _errors(runtime.context, outcomes)
    if retry := _send_back(state, runtime.context, errors):
        return Command(goto="model", update=retry)
    if state.reply:
        _record(runtime.context, success=not errors)
    return Command(goto="compose", update={"outcomes": outcomes})


def _compose(state: State, runtime: _Run) -> Command[Literal["__end__"]]:
    notes = list(state.context.linking.notes) if state.context else []
    if state.context and state.outcomes and (hidden := hidden_subject(runtime.context)):
        if not any(isinstance(outcome, PreparedQuery) for outcome in state.outcomes):
            return Command(goto="__end__", update={"answer": Answer.saying("refused", str(hidden))})
        notes.append(str(hidden))
    return Command(
        goto="__end__", update={"answer": compose(runtime.context, state.outcomes, state.final.parts, notes)}
    )


def _errors(ctx: RunContext, outcomes: tuple[Outcome, ...]) -> list[str]:
    setbacks = [outcome for outcome in outcomes if isinstance(outcome, QueryFailure)]
    return [ctx.gate.mask_error(each.error, each.query) for each in setbacks if isinstance(each.error, BadQuery)]


def _send_back(state: State, ctx: RunContext, problems: list[str]) -> dict[str, Any] | None:
    """The update that gives the model another try. None if it wrote nothing, has had its tries or repeats itself."""
    if not problems or state.reply is None or len(state.mistakes) >= MAX_REPAIRS:
        return None
    mistake = sql_in(state.reply.text) or str([call["args"] for call in state.reply.tool_calls]), " ".join(problems)
    if mistake in state.mistakes:
        return None
    _record(ctx, success=False)
    told = HumanMessage(f"{mistake[1]}\nAnswer again, with all of the queries.")
    return {"exchange": (*state.exchange, told), "mistakes": (*state.mistakes, mistake)}


def _record(ctx: RunContext, success: bool) -> None:
    wrote = next(call for call in reversed(ctx.budget.calls) if call.step in ("write_sql", "repair"))
    ctx.resources.models.record(wrote, success)


_builder = StateGraph(State, context_schema=RunContext)
for _node in (_recall, _ground, _model, _tools, _check, _run, _compose):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "recall").compile()


def answer_for(ctx: RunContext) -> Answer:
    # The budget ends a question long before this many steps.
    steps = 4 * ctx.budget.limits.model_calls + 10
    answer: Answer = _GRAPH.invoke(State(), {"recursion_limit": steps}, context=ctx)["answer"]
    return answer
