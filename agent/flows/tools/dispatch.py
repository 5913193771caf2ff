"""What comes of a model's reply: its calls are parsed and made, and their effects are put together."""

from collections.abc import Mapping
from dataclasses import dataclass

from langchain_core.messages import ToolCall
from pydantic import ValidationError

from agent.core.answer import Answer, Part
from agent.core.errors import BadQuery, Refused
from agent.flows.context import RunContext
from agent.flows.drafts import draft_of, only_sql_in
from agent.flows.tools.base import GAP, Effect, Handover, Plan, TextReply, Tool
from agent.flows.tools.metrics import FindMetrics
from agent.flows.tools.registry import TOOLS
from agent.flows.tools.sql import (
    DescribeTables,
    ListTables,
)
from agent.llm.prompt import Masked, ModelReply
from agent.masking.text import fixed, text_of


@dataclass(frozen=True)
class ToolError:
    """A call that the model got wrong."""

    told: Masked


NOT_JSON = ToolError(fixed("The arguments are not JSON."))


@dataclass(frozen=True)
class Reaction:
    responses: tuple[Masked, ...] = ()
    """One for each call, in case the model is asked again."""
    effect: Plan | TextReply | Answer | Handover | None = None
    """None if it must be asked again."""
    understood: bool = True


def react(ctx: RunContext, reply: ModelReply, may_retry: bool) -> Reaction:
    """With `may_retry`, a reply of which one request is faulty goes back whole. Else the answer owns up to the gap."""
    if not reply.tool_calls and not reply.invalid_tool_calls:
        return _react_to_text(ctx, text_of(reply))
    if any((tool := TOOLS.get(call["name"])) and tool.hands_over and tool.offered(ctx) for call in reply.tool_calls):
        return Reaction(effect=Handover(tuple(reply.tool_calls)))
    effects = [use(ctx, parse(ctx, call, TOOLS)) for call in reply.tool_calls]
    effects += [NOT_JSON] * len(reply.invalid_tool_calls)
    faulty = any(isinstance(effect, ToolError) for effect in effects)
    received = fixed("Send this again, with the other call corrected.") if faulty and may_retry else fixed("")
    responses = tuple(
        each.told if isinstance(each, ToolError) else each if isinstance(each, str) else received for each in effects
    )
    plans = [each for each in effects if isinstance(each, Plan)]
    endings = [each for each in effects if isinstance(each, TextReply | Answer)]
    if not plans and any(isinstance(each, str) and each for each in effects):
        # Words that came beside a preview or a search were written without what it found.
        endings = [each for each in endings if isinstance(each, Answer)]
        unread = fixed("That was not posted. Read the other results, and then reply.")
        responses = tuple(
            unread if isinstance(each, TextReply) else told for each, told in zip(effects, responses, strict=True)
        )
    if faulty and may_retry and (plans or any(isinstance(each, TextReply) for each in endings)):
        return Reaction(responses, None, understood=False)
    if not plans:
        return Reaction(
            responses,
            endings[0] if endings else None,
            understood=not all(isinstance(each, ToolError) for each in effects),
        )
    parts = [part for each in effects if isinstance(each, Plan | Answer) for part in each.parts if part.text]
    plan = Plan(
        tuple(draft for each in plans for draft in each.drafts),
        tuple(sentence for each in plans for sentence in each.sentences),
        (*parts, *[Part(text=GAP)] * faulty),
        asides=tuple(each for each in endings if isinstance(each, TextReply)),
    )
    return Reaction(responses, plan)


def _react_to_text(ctx: RunContext, text: Masked) -> Reaction:
    if ctx.resources.databases and (sql := only_sql_in(text)):
        return Reaction(effect=Plan((draft_of(ctx, sql),), ("",), bare=True))
    if text:
        return Reaction(effect=TextReply(text))
    return Reaction(effect=Answer.silence()) if ctx.question.overheard and not ctx.seen else Reaction(understood=False)


def parse(ctx: RunContext, call: ToolCall, tools: Mapping[str, type[Tool]]) -> Tool | ToolError:
    tool = tools.get(call["name"])
    # A schema tool does no harm where it was only left out to save tokens.
    if tool is None or not (
        tool.offered(ctx) or (tool in (ListTables, DescribeTables, FindMetrics) and ctx.resources.databases)
    ):
        return ToolError(fixed("There is no tool named {}.", ctx.gate.scrub(call["name"])))
    try:
        return tool.model_validate(_without_nulls(call["args"]))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        return ToolError(ctx.gate.scrub(" ".join(problems)))


def use(ctx: RunContext, tool: Tool | ToolError) -> Effect | ToolError:
    try:
        return tool if isinstance(tool, ToolError) else tool.use(ctx)
    except (BadQuery, Refused) as error:
        return ToolError(ctx.gate.mask_error(error, None))


def _without_nulls(arguments: object) -> object:
    """Many models send null for an optional argument that they mean to leave out."""
    if isinstance(arguments, dict):
        return {name: _without_nulls(value) for name, value in arguments.items() if value is not None}
    return [_without_nulls(each) for each in arguments] if isinstance(arguments, list) else arguments
