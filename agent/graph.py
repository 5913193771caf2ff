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

from agent import queries
from agent.answer import Answer
from agent.compose.answer import compose
from agent.conversation.hidden import hidden_subject
from agent.conversation.recall import recall
from agent.errors import BadQuery
from agent.inquiry import Inquiry
from agent.models.prompt import Prompt
from agent.queries import Outcome, Ready, Setback
from agent.rerun import as_of_today
from agent.saved.matching import verified_draft
from agent.writing.context import Context, gather
from agent.writing.prompt import full_prompt
from agent.writing.reply import NO_QUERY, react, sql_in
from agent.writing.short_prompt import short_prompt
from agent.writing.tool import Final
from agent.writing.tools import guessed

MOST_REPAIRS = 2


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


_Run: TypeAlias = Runtime[Inquiry]


def _recall(state: State, runtime: _Run) -> Command[Literal["ground", "check", "__end__"]]:
    inquiry = runtime.context
    known = tuple(as_of_today(inquiry, draft) for draft in inquiry.question.drafts) or recall(inquiry)
    if isinstance(known, Answer):
        return Command(goto="__end__", update={"answer": known})
    return Command(goto="check", update={"final": Final(drafts=known)}) if known else Command(goto="ground")


def _ground(state: State, runtime: _Run) -> Command[Literal["model", "check", "__end__"]]:
    inquiry = runtime.context
    if saved := verified_draft(inquiry):
        return Command(goto="check", update={"final": Final(drafts=(saved,))})
    found = None if inquiry.resources.models.call_tools and inquiry.resources.databases else guessed(inquiry)
    if isinstance(found, Answer):
        return Command(goto="__end__", update={"answer": found})
    if found:
        return Command(goto="check", update={"final": found})
    return Command(goto="model", update={"context": gather(inquiry)})


def _model(state: State, runtime: _Run) -> Command[Literal["tools"]]:
    inquiry, context = runtime.context, state.context
    assert context is not None

    def prompt(can_call_tools: bool) -> Prompt:
        if can_call_tools:
            return full_prompt(inquiry, context, state.exchange)
        return short_prompt(inquiry, context, state.mistakes[-1] if state.mistakes else None)

    step: Literal["repair", "write_sql"] = "repair" if state.mistakes else "write_sql"
    return Command(goto="tools", update={"reply": inquiry.gate.ask(step, prompt, escalate=bool(state.mistakes))})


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
        if len(state.mistakes) >= MOST_REPAIRS:
            text = "The model kept replying without a query. Ask about the data in other words, or type `help`."
            return Command(goto="__end__", update={"answer": Answer.saying("failed", text)})
        update["mistakes"] = (*state.mistakes, (state.reply.text, NO_QUERY))
    return Command(goto="model", update=update)


def _check(state: State, runtime: _Run) -> Command[Literal["model", "run"]]:
    inquiry = runtime.context
    outcomes = tuple(queries.check(inquiry, draft) for draft in state.final.drafts)
    if retry := _send_back(state, inquiry, _errors(inquiry, outcomes)):
        return Command(goto="model", update=retry)
    advice = [fault.for_model for outcome in outcomes if isinstance(outcome, Ready) for fault in outcome.faults]
    if not state.advised and (retry := _send_back(state, inquiry, advice)):
        return Command(goto="model", update=retry | {"advised": outcomes})
    broken = any(isinstance(outcome, Setback) for outcome in outcomes)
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
        if not any(isinstance(outcome, Ready) for outcome in state.outcomes):
            return Command(goto="__end__", update={"answer": Answer.saying("refused", str(hidden))})
        notes.append(str(hidden))
    return Command(
        goto="__end__", update={"answer": compose(runtime.context, state.outcomes, state.final.parts, notes)}
    )


def _errors(inquiry: Inquiry, outcomes: tuple[Outcome, ...]) -> list[str]:
    setbacks = [outcome for outcome in outcomes if isinstance(outcome, Setback)]
    return [inquiry.gate.mask_error(each.error, each.query) for each in setbacks if isinstance(each.error, BadQuery)]


def _send_back(state: State, inquiry: Inquiry, problems: list[str]) -> dict[str, Any] | None:
    """The update that gives the model another try. None if it wrote nothing, has had its tries or repeats itself."""
    if not problems or state.reply is None or len(state.mistakes) >= MOST_REPAIRS:
        return None
    mistake = sql_in(state.reply.text) or str([call["args"] for call in state.reply.tool_calls]), " ".join(problems)
    if mistake in state.mistakes:
        return None
    _record(inquiry, success=False)
    told = HumanMessage(f"{mistake[1]}\nAnswer again, with all of the queries.")
    return {"exchange": (*state.exchange, told), "mistakes": (*state.mistakes, mistake)}


def _record(inquiry: Inquiry, success: bool) -> None:
    wrote = next(call for call in reversed(inquiry.budget.calls) if call.step in ("write_sql", "repair"))
    inquiry.resources.models.record(wrote, success)


_builder = StateGraph(State, context_schema=Inquiry)
for _node in (_recall, _ground, _model, _tools, _check, _run, _compose):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "recall").compile()


def answer_for(inquiry: Inquiry) -> Answer:
    # The budget ends a question long before this many steps.
    steps = 4 * inquiry.budget.limits.model_calls + 10
    answer: Answer = _GRAPH.invoke(State(), {"recursion_limit": steps}, context=inquiry)["answer"]
    return answer
