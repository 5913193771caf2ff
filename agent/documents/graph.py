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

from agent.answer import ModelCall, Part
from agent.documents import prompts, support
from agent.documents.documents import Found
from agent.inquiry import Inquiry
from agent.models.prompt import Prompt
from agent.models.settings import Step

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


_Run: TypeAlias = Runtime[Inquiry]


def _retrieve(state: State, runtime: _Run) -> Command[Literal["grade"]]:
    inquiry = runtime.context
    inquiry.budget.seconds_left()
    found = inquiry.resources.documents.search(state.sets, state.search, inquiry.rights, inquiry.gate.embedder, _GRADED)
    return Command(goto="grade", update={"passages": tuple(found)})


def _grade(state: State, runtime: _Run) -> Command[Literal["write", "rewrite", "__end__"]]:
    inquiry, found = runtime.context, state.passages
    least = max(GOOD_ENOUGH, found[0].score - _CLOSE_TO_BEST if found and _is_small(inquiry) else 0)
    kept = [each for each in found if each.score >= least]
    if _is_small(inquiry):
        kept = kept[:_READ_BY_A_SMALL_MODEL]
    elif found and _calls_left(inquiry) > 1:
        reply = _ask(inquiry, "grade", prompts.grade(*_masked(inquiry, state)))
        numbers = set() if support.declines(reply) else set(re.findall(r"\d+", reply))
        graded = [each for number, each in enumerate(found, 1) if str(number) in numbers]
        understood = bool(graded) or prompts.NOTHING in reply.upper()
        _record(inquiry, understood)
        kept = graded if understood else kept
    if state.rewrite:
        inquiry.resources.models.record(state.rewrite, bool(kept))
    if kept:
        return Command(goto="write", update={"passages": tuple(kept)})
    again = not state.rewrite and not _is_small(inquiry) and _calls_left(inquiry) > _CALLS_AFTER_A_REWRITE
    return Command(goto="rewrite" if again else "__end__")


def _rewrite(state: State, runtime: _Run) -> Command[Literal["retrieve"]]:
    inquiry, gate = runtime.context, runtime.context.gate
    reply = _ask(inquiry, "rewrite", prompts.rewrite(gate.remask(state.question), gate.remask(state.search)))
    return Command(goto="retrieve", update={"search": gate.unmask(reply)[:300], "rewrite": inquiry.budget.calls[-1]})


def _write(state: State, runtime: _Run) -> Command[Literal["check", "__end__"]]:
    inquiry = runtime.context
    if not _calls_left(inquiry):
        return Command(goto="__end__", update={"part": _quotation(state.passages[0])})
    question, passages = _masked(inquiry, state)
    brief = _is_small(inquiry)
    prompt = prompts.write_briefly(question, passages) if brief else prompts.write(question, passages, state.fault)
    draft = _ask(inquiry, "write", prompt, escalate=bool(state.fault))
    return Command(goto="__end__") if support.declines(draft) else Command(goto="check", update={"draft": draft})


def _check(state: State, runtime: _Run) -> Command[Literal["write", "__end__"]]:
    inquiry, small = runtime.context, _is_small(runtime.context)
    wrote, answer = inquiry.budget.calls[-1], support.without_citations(state.draft)
    question, passages = _masked(inquiry, state)
    places = support.drawn_from(answer, question, passages) if small else support.cited(state.draft)
    if not answer or not places or not all(0 <= place < len(passages) for place in places):
        fault = "it does not cite the passages by their numbers."
    else:
        evidence, reviewed = [passages[place] for place in places], not small and _calls_left(inquiry) > 0
        # "Do we get 30 days?" must not make 30 a fact, unless a model is there to read what is said of it.
        fault = support.fault(answer, [*evidence, question] if reviewed else evidence)
        if reviewed and not fault:
            fault = _review(inquiry, prompts.check(question, evidence, answer))
    inquiry.resources.models.record(wrote, not fault)
    if not fault:
        # Not `from_model`, which would show it to the step that has tools in the next turn.
        part = Part(
            text=inquiry.gate.unmask(answer),
            sources=tuple(dict.fromkeys(state.passages[place].source for place in places)),
            restricted=not all(each.public for each in state.passages),
        )
        return Command(goto="__end__", update={"part": part})
    if small and state.passages[0].score < LIKELY:
        return Command(goto="__end__")
    if small or state.fault or _calls_left(inquiry) < 2:
        return Command(goto="__end__", update={"part": _quotation(state.passages[0])})
    return Command(goto="write", update={"fault": fault})


def _review(inquiry: Inquiry, prompt: Prompt) -> str:
    reply = _ask(inquiry, "grade", prompt)
    verdict = re.match(r"\W*(yes|no)\b", reply, re.IGNORECASE)
    _record(inquiry, bool(verdict))
    return "" if verdict and verdict[1].lower() == "yes" else f"the passages do not support it. {reply[:300]}"


def _quotation(found: Found) -> Part:
    return Part(
        text=f"The closest passage says: “{found.body}”",
        notes=("This is a quotation, because I could not write an answer that the documents support.",),
        sources=(found.source,),
        restricted=not found.public,
    )


def _masked(inquiry: Inquiry, state: State) -> tuple[str, list[str]]:
    # Twice, since a name in one passage may be known to be a name only from another.
    for each in state.passages:
        inquiry.gate.mask(each.passage.text)
    return inquiry.gate.remask(state.question), [inquiry.gate.mask(each.passage.text) for each in state.passages]


def _ask(inquiry: Inquiry, step: Step, prompt: Prompt, escalate: bool = False) -> str:
    return _THOUGHTS.sub("", inquiry.gate.ask(step, lambda _: prompt, escalate=escalate).text).strip()


def _record(inquiry: Inquiry, success: bool) -> None:
    inquiry.resources.models.record(inquiry.budget.calls[-1], success)


def _is_small(inquiry: Inquiry) -> bool:
    return not inquiry.resources.models.call_tools


def _calls_left(inquiry: Inquiry) -> int:
    return inquiry.budget.limits.model_calls - len(inquiry.budget.calls)


_builder = StateGraph(State, context_schema=Inquiry)
for _node in (_retrieve, _grade, _rewrite, _write, _check):
    _builder.add_node(_node.__name__.removeprefix("_"), _node)
_GRAPH = _builder.add_edge(START, "retrieve").compile(name="documents")


def answer_from(inquiry: Inquiry, sets: tuple[str, ...], question: str) -> Part | None:
    """None if nothing supports an answer. `question` is not masked."""
    part: Part | None = _GRAPH.invoke(State(question, sets, search=question), context=inquiry).get("part")
    return part
