"""The way of a question through documents.

retrieve ─→ grade ─→ write ─→ check ─→ a cited answer
    ↑         │        ↑        │
    └ rewrite ┘        └────────┘   Each loop runs once. An answer that fails again gives way to a quotation.
"""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.config.models import Step
from agent.core.answer import ModelCall, Part
from agent.documents import support
from agent.documents.documents import Found
from agent.flows.context import RunContext
from agent.flows.documents import prompts
from agent.flows.documents.passages import GOOD_ENOUGH, MAX_PASSAGES, citing, masked, quotation
from agent.llm.prompt import Masked, Prompt
from agent.masking.text import clipped, fixed, text_of

_CALLS_AFTER_A_REWRITE = 3


@dataclass
class State:
    question: str
    sets: tuple[str, ...]
    search: str
    rewrite: ModelCall | None = None
    passages: tuple[Found, ...] = ()
    draft: str = ""
    """Still masked."""
    fault: Masked | None = None
    part: Part | None = None


_Run: TypeAlias = Runtime[RunContext]


def _retrieve(state: State, runtime: _Run) -> Command[Literal["grade"]]:
    ctx = runtime.context
    ctx.budget.seconds_left()
    found = ctx.resources.documents.search(state.sets, state.search, ctx.rights, ctx.gate.embedder, MAX_PASSAGES)
    return Command(goto="grade", update={"passages": tuple(found)})


def _grade(state: State, runtime: _Run) -> Command[Literal["write", "rewrite", "__end__"]]:
    ctx, found = runtime.context, state.passages
    kept = [each for each in found if each.score >= GOOD_ENOUGH]
    if found and ctx.budget.calls_left > 1:
        reply = _ask(ctx, "grade", prompts.grade(*_masked(ctx, state)))
        numbers = set() if support.declines(reply) else set(re.findall(r"\d+", reply))
        graded = [each for number, each in enumerate(found, 1) if str(number) in numbers]
        understood = bool(graded) or support.NOTHING in reply.upper()
        _record(ctx, understood)
        kept = graded if understood else kept
    if state.rewrite:
        ctx.resources.models.record(state.rewrite, bool(kept))
    if kept:
        return Command(goto="write", update={"passages": tuple(kept)})
    again = not state.rewrite and ctx.budget.calls_left > _CALLS_AFTER_A_REWRITE
    return Command(goto="rewrite" if again else "__end__")


def _rewrite(state: State, runtime: _Run) -> Command[Literal["retrieve"]]:
    ctx, gate = runtime.context, runtime.context.gate
    reply = _ask(ctx, "rewrite", prompts.rewrite(gate.remask(state.question), gate.remask(state.search)))
    return Command(goto="retrieve", update={"search": gate.unmask(reply)[:300], "rewrite": ctx.budget.calls[-1]})


def _write(state: State, runtime: _Run) -> Command[Literal["check", "__end__"]]:
    ctx = runtime.context
    if not ctx.budget.calls_left:
        return Command(goto="__end__", update={"part": quotation(state.passages[0])})
    draft = _ask(ctx, "write", prompts.write(*_masked(ctx, state), state.fault), escalate=bool(state.fault))
    return Command(goto="__end__") if support.declines(draft) else Command(goto="check", update={"draft": draft})


def _check(state: State, runtime: _Run) -> Command[Literal["write", "__end__"]]:
    ctx = runtime.context
    wrote, answer = ctx.budget.calls[-1], ctx.gate.scrub(support.without_citations(state.draft))
    question, passages = _masked(ctx, state)
    places = support.cited(state.draft)
    if not answer or not places or not all(0 <= place < len(passages) for place in places):
        fault: Masked | None = fixed("it does not cite the passages by their numbers.")
    else:
        evidence, reviewed = [passages[place] for place in places], ctx.budget.calls_left > 0
        # "Do we get 30 days?" must not make 30 a fact, unless a model is there to read what is said of it.
        fault = ctx.gate.scrub(support.fault(answer, [*evidence, question] if reviewed else evidence))
        if reviewed and not fault:
            fault = _review(ctx, prompts.check(question, evidence, answer))
    ctx.resources.models.record(wrote, not fault)
    if not fault:
        return Command(goto="__end__", update={"part": citing(ctx.gate.unmask(answer), state.passages, places)})
    if state.fault or ctx.budget.calls_left < 2:
        return Command(goto="__end__", update={"part": quotation(state.passages[0])})
    return Command(goto="write", update={"fault": fault})


def _review(ctx: RunContext, prompt: Prompt) -> Masked | None:
    reply = _ask(ctx, "grade", prompt)
    verdict = re.match(r"\W*(yes|no)\b", reply, re.IGNORECASE)
    _record(ctx, bool(verdict))
    supported = verdict and verdict[1].lower() == "yes"
    return None if supported else fixed("the passages do not support it. {}", clipped(reply, 300))


def _masked(ctx: RunContext, state: State) -> tuple[Masked, list[Masked]]:
    return masked(ctx.gate, state.question, state.passages)


def _ask(ctx: RunContext, step: Step, prompt: Prompt, escalate: bool = False) -> Masked:
    return text_of(ctx.gate.ask(step, lambda _: prompt, escalate=escalate))


def _record(ctx: RunContext, success: bool) -> None:
    ctx.resources.models.record(ctx.budget.calls[-1], success)


_builder = StateGraph(State, context_schema=RunContext)
for _node in (_retrieve, _grade, _rewrite, _write, _check):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "retrieve").compile(name="documents")


def answer_from(ctx: RunContext, sets: tuple[str, ...], question: str) -> Part | None:
    """None if nothing supports an answer. `question` is not masked."""
    part: Part | None = _GRAPH.invoke(State(question, sets, search=question), context=ctx).get("part")
    return part
