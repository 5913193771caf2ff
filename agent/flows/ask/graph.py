"""The way of a question when the model can call tools.

retrieve ─→ model ⇄ tools ─→ check ─→ run ─→ compose

From `check` and `run`, what a model can put right goes back to it.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.core.answer import Answer
from agent.flows import queries
from agent.flows.ask.prompt import full_prompt
from agent.flows.ask.reacting import react
from agent.flows.ask.tool import Final
from agent.flows.composing import compose_for_model
from agent.flows.context import RunContext
from agent.flows.drafts import KEPT_FAILING, NO_QUERY, sql_in
from agent.flows.queries import Outcome, QueryFailure
from agent.flows.retrieving import Context, gather
from agent.llm.prompt import Masked, Message, ModelReply, Prompt, user
from agent.masking.text import fixed, joined

MAX_REPAIRS = 2


class CannotCallTools(Exception):
    """The question has fallen to a model for which this flow is not."""


@dataclass
class State:
    context: Context | None = None
    exchange: tuple[Message, ...] = ()
    """What has passed between the model and its tools."""
    reply: ModelReply | None = None
    mistakes: tuple[tuple[str, str], ...] = ()
    """Each reply that went back to the model, and why."""
    final: Final = Final()  # noqa: RUF009 (it is frozen)
    outcomes: tuple[Outcome, ...] = ()
    advised: tuple[Outcome, ...] = ()
    """Queries that went back for being misleading. They are used, with a warning, if nothing better comes."""
    answer: Answer | None = None


_Run: TypeAlias = Runtime[RunContext]


def _retrieve(state: State, runtime: _Run) -> Command[Literal["model"]]:
    return Command(goto="model", update={"context": gather(runtime.context)})


def _model(state: State, runtime: _Run) -> Command[Literal["tools"]]:
    ctx, context = runtime.context, state.context
    assert context is not None

    def prompt(can_call_tools: bool) -> Prompt:
        if not can_call_tools:
            raise CannotCallTools
        return full_prompt(ctx, context, state.exchange)

    step: Literal["repair", "write_sql"] = "repair" if state.mistakes else "write_sql"
    reply = ctx.gate.ask(step, prompt, escalate=bool(state.mistakes), tools=True if state.exchange else None)
    return Command(goto="tools", update={"reply": reply})


def _tools(state: State, runtime: _Run) -> Command[Literal["model", "check", "__end__"]]:
    assert state.reply is not None
    reaction = react(runtime.context, state.reply, may_retry=not state.mistakes)
    update: dict[str, Any] = {"exchange": (*state.exchange, state.reply, *reaction.responses)}
    if isinstance(reaction.result, Answer):
        return Command(goto="__end__", update={"answer": reaction.result})
    if reaction.result is not None:
        return Command(goto="check", update=update | {"final": reaction.result})
    if not reaction.understood:
        queries.record(runtime.context, success=False)
        if len(state.mistakes) >= MAX_REPAIRS:
            return Command(goto="__end__", update={"answer": Answer.saying("failed", KEPT_FAILING)})
        update["mistakes"] = (*state.mistakes, (state.reply.text, NO_QUERY))
    return Command(goto="model", update=update)


def _check(state: State, runtime: _Run) -> Command[Literal["model", "run"]]:
    ctx = runtime.context
    outcomes = tuple(queries.check(ctx, draft) for draft in state.final.drafts)
    if retry := _send_back(state, ctx, queries.errors(ctx, outcomes)):
        return Command(goto="model", update=retry)
    advice = queries.faults(ctx, outcomes)
    if not state.advised and (retry := _send_back(state, ctx, advice)):
        return Command(goto="model", update=retry | {"advised": outcomes})
    broken = any(isinstance(outcome, QueryFailure) for outcome in outcomes)
    return Command(goto="run", update={"outcomes": state.advised if broken and state.advised else outcomes})


def _run(state: State, runtime: _Run) -> Command[Literal["model", "compose"]]:
    outcomes = tuple(queries.run(runtime.context, outcome) for outcome in state.outcomes)
    errors = queries.errors(runtime.context, outcomes)
    if retry := _send_back(state, runtime.context, errors):
        return Command(goto="model", update=retry)
    if state.reply:
        queries.record(runtime.context, success=not errors)
    return Command(goto="compose", update={"outcomes": outcomes})


def _compose(state: State, runtime: _Run) -> Command[Literal["__end__"]]:
    assert state.context is not None
    answer = compose_for_model(runtime.context, state.context, state.outcomes, state.final.parts)
    return Command(goto="__end__", update={"answer": answer})


def _send_back(state: State, ctx: RunContext, problems: list[Masked]) -> dict[str, Any] | None:
    """The update that gives the model another try. None if it wrote nothing, has had its tries or repeats itself."""
    if not problems or state.reply is None or len(state.mistakes) >= MAX_REPAIRS:
        return None
    mistake = sql_in(state.reply.text) or str([call["args"] for call in state.reply.tool_calls]), " ".join(problems)
    if mistake in state.mistakes:
        return None
    queries.record(ctx, success=False)
    told = user(fixed("{}\nAnswer again, with all of the queries.", joined(" ", problems)))
    return {"exchange": (*state.exchange, told), "mistakes": (*state.mistakes, mistake)}


_builder = StateGraph(State, context_schema=RunContext)
for _node in (_retrieve, _model, _tools, _check, _run, _compose):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "retrieve").compile()


def answer_with_tools(ctx: RunContext) -> Answer:
    # The budget ends a question long before this many steps.
    steps = 4 * ctx.budget.limits.model_calls + 10
    answer: Answer = _GRAPH.invoke(State(), {"recursion_limit": steps}, context=ctx)["answer"]
    return answer
