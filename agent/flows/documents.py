"""The way of a question through documents.

retrieve ─→ grade ─→ write ─→ check ─→ a cited answer
    ↑         │        ↑        │
    └ rewrite ┘        └────────┘   Each loop runs once. An answer that fails again gives way to a quotation.

A model that cannot call tools is too small to judge passages, and too slow to read many. For it, the search's scores
grade, code alone checks, and the only call is `write`.
"""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.config.models import Step
from agent.core.answer import ModelCall, Part
from agent.documents import prompts, support
from agent.documents.documents import Found
from agent.flows.context import RunContext
from agent.llm.prompt import Prompt

GOOD_ENOUGH = 0.2
"""The least score of a passage that no model grades. The writer may still find nothing in it."""
LIKELY = 0.4
"""The least score of an ungraded passage that is quoted in place of an answer."""
_GRADED = 6
_READ_BY_A_SMALL_MODEL = 2
_CLOSE_TO_BEST = 0.1
_CALLS_AFTER_A_REWRITE = 3
_THOUGHTS = re.compile(r"<think>.*?</think>", re.DOTALL)


@dataclass
class State:
    question: str
    sets: tuple[str, ...]
    search: str
    rewrite: ModelCall | None = None
    passages: tuple[Found, ...] = ()
    draft: str = ""
    """Still masked."""
    fault: str = ""
    part: Part | None = None


_Run: TypeAlias = Runtime[RunContext]


def _retrieve(state: State, runtime: _Run) -> Command[Literal["grade"]]:
    ctx = runtime.context
    ctx.budget.seconds_left()
    found = ctx.resources.documents.search(state.sets, state.search, ctx.rights, ctx.gate.embedder, _GRADED)
    return Command(goto="grade", update={"passages": tuple(found)})


def _grade(state: State, runtime: _Run) -> Command[Literal["write", "rewrite", "__end__"]]:
    ctx, found = runtime.context, state.passages
    least = max(GOOD_ENOUGH, found[0].score - _CLOSE_TO_BEST if found and _is_small(ctx) else 0)
    kept = [each for each in found if each.score >= least]
    if _is_small(ctx):
        kept = kept[:_READ_BY_A_SMALL_MODEL]
    elif found and _calls_left(ctx) > 1:
        reply = _ask(ctx, "grade", prompts.grade(*_masked(ctx, state)))
        numbers = set() if support.declines(reply) else set(re.findall(r"\d+", reply))
        graded = [each for number, each in enumerate(found, 1) if str(number) in numbers]
        understood = bool(graded) or prompts.NOTHING in reply.upper()
        _record(ctx, understood)
        kept = graded if understood else kept
    if state.rewrite:
        ctx.resources.models.record(state.rewrite, bool(kept))
    if kept:
        return Command(goto="write", update={"passages": tuple(kept)})
    again = not state.rewrite and not _is_small(ctx) and _calls_left(ctx) > _CALLS_AFTER_A_REWRITE
    return Command(goto="rewrite" if again else "__end__")


def _rewrite(state: State, runtime: _Run) -> Command[Literal["retrieve"]]:
    ctx, gate = runtime.context, runtime.context.gate
    reply = _ask(ctx, "rewrite", prompts.rewrite(gate.remask(state.question), gate.remask(state.search)))
    return Command(goto="retrieve", update={"search": gate.unmask(reply)[:300], "rewrite": ctx.budget.calls[-1]})


def _write(state: State, runtime: _Run) -> Command[Literal["check", "__end__"]]:
    ctx = runtime.context
    if not _calls_left(ctx):
        return Command(goto="__end__", update={"part": _quotation(state.passages[0])})
    question, passages = _masked(ctx, state)
    brief = _is_small(ctx)
    prompt = prompts.write_briefly(question, passages) if brief else prompts.write(question, passages, state.fault)
    draft = _ask(ctx, "write", prompt, escalate=bool(state.fault))
    return Command(goto="__end__") if support.declines(draft) else Command(goto="check", update={"draft": draft})


def _check(state: State, runtime: _Run) -> Command[Literal["write", "__end__"]]:
    ctx, small = runtime.context, _is_small(runtime.context)
    wrote, answer = ctx.budget.calls[-1], support.without_citations(state.draft)
    question, passages = _masked(ctx, state)
    places = support.drawn_from(answer, question, passages) if small else support.cited(state.draft)
    if not answer or not places or not all(0 <= place < len(passages) for place in places):
        fault = "it does not cite the passages by their numbers."
    else:
        evidence, reviewed = [passages[place] for place in places], not small and _calls_left(ctx) > 0
        # "Do we get 30 days?" must not make 30 a fact, unless a model is there to read what is said of it.
        fault = support.fault(answer, [*evidence, question] if reviewed else evidence)
        if reviewed and not fault:
            fault = _review(ctx, prompts.check(question, evidence, answer))
    ctx.resources.models.record(wrote, not fault)
    if not fault:
        # Not `from_model`, which would show it to the step that has tools in the next turn.
        part = Part(
            text=ctx.gate.unmask(answer),
            sources=tuple(dict.fromkeys(state.passages[place].source for place in places)),
            restricted=not all(each.public for each in state.passages),
        )
        return Command(goto="__end__", update={"part": part})
    if small and state.passages[0].score < LIKELY:
        return Command(goto="__end__")
    if small or state.fault or _calls_left(ctx) < 2:
        return Command(goto="__end__", update={"part": _quotation(state.passages[0])})
    return Command(goto="write", update={"fault": fault})


def _review(ctx: RunContext, prompt: Prompt) -> str:
    reply = _ask(ctx, "grade", prompt)
    verdict = re.match(r"\W*(yes|no)\b", reply, re.IGNORECASE)
    _record(ctx, bool(verdict))
    return "" if verdict and verdict[1].lower() == "yes" else f"the passages do not support it. {reply[:300]}"


def _quotation(found: Found) -> Part:
    return Part(
        text=f"The closest passage says: “{found.body}”",
        notes=("This is a quotation, because I could not write an answer that the documents support.",),
        sources=(found.source,),
        restricted=not found.public,
    )


def _masked(ctx: RunContext, state: State) -> tuple[str, list[str]]:
    # Twice, since a name in one passage may be known to be a name only from another.
    for each in state.passages:
        ctx.gate.mask(each.passage.text)
    return ctx.gate.remask(state.question), [ctx.gate.mask(each.passage.text) for each in state.passages]


def _ask(ctx: RunContext, step: Step, prompt: Prompt, escalate: bool = False) -> str:
    return _THOUGHTS.sub("", ctx.gate.ask(step, lambda _: prompt, escalate=escalate).text).strip()


def _record(ctx: RunContext, success: bool) -> None:
    ctx.resources.models.record(ctx.budget.calls[-1], success)


def _is_small(ctx: RunContext) -> bool:
    return not ctx.resources.models.call_tools


def _calls_left(ctx: RunContext) -> int:
    return ctx.budget.limits.model_calls - len(ctx.budget.calls)


_builder = StateGraph(State, context_schema=RunContext)
for _node in (_retrieve, _grade, _rewrite, _write, _check):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "retrieve").compile(name="documents")


def answer_from(ctx: RunContext, sets: tuple[str, ...], question: str) -> Part | None:
    """None if nothing supports an answer. `question` is not masked."""
    part: Part | None = _GRAPH.invoke(State(question, sets, search=question), context=ctx).get("part")
    return part
