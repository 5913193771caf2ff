"""Acting on what a model replied."""

from dataclasses import dataclass

from langchain_core.messages import AIMessage, ToolCall
from pydantic import ValidationError

from agent.core.answer import Answer, Part
from agent.core.errors import BadQuery, Refused
from agent.flows.ask.tool import Final
from agent.flows.ask.tools import TOOLS
from agent.flows.context import RunContext
from agent.flows.drafts import NO_QUERY, Query, sql_in
from agent.llm.prompt import MaskedMessage, tool_result, user
from agent.masking.text import fixed

_GAP = "I could not answer the rest of your message. Ask it by itself."


class _Fault(str):
    """What the model is told about a call that it got wrong."""


@dataclass(frozen=True)
class Reaction:
    responses: list[MaskedMessage]
    """What the model is told, if it is asked again."""
    result: Final | Answer | None
    """None if it must be asked again."""
    understood: bool = True


def react(ctx: RunContext, reply: AIMessage, may_retry: bool) -> Reaction:
    """With `may_retry`, a reply of which one request is faulty goes back whole. Else the answer owns up to the gap."""
    if not reply.tool_calls and not reply.invalid_tool_calls:
        if sql := sql_in(reply.text):
            return Reaction([], Final(drafts=(Query(sql=sql).draft(ctx),)))
        return Reaction([user(fixed("{} Call one of the tools.", fixed(NO_QUERY)))], None, understood=False)
    results = [_use(ctx, call) for call in reply.tool_calls]
    faulty = bool(reply.invalid_tool_calls) or any(isinstance(result, _Fault) for result in results)
    received = "Send this again, with the other call corrected." if faulty and may_retry else "Received."
    responses: list[MaskedMessage] = [
        tool_result(ctx.gate.scrub(str(result) if isinstance(result, str) else received), call["id"])
        for call, result in zip(reply.tool_calls, results, strict=True)
    ]
    responses += [tool_result(fixed("The arguments are not JSON."), call["id"]) for call in reply.invalid_tool_calls]
    finals = [result for result in results if isinstance(result, Final)]
    answers = [result for result in results if isinstance(result, Answer)]
    if not finals:
        return Reaction(responses, answers[0] if answers else None, understood=bool(results))
    if faulty and may_retry:
        return Reaction(responses, None, understood=False)
    drafts = tuple(draft for final in finals for draft in final.drafts)
    parts = tuple(part for each in results if not isinstance(each, str) for part in each.parts)
    return Reaction(responses, Final(drafts, parts + (Part(text=_GAP),) * faulty))


def _use(ctx: RunContext, call: ToolCall) -> str | Final | Answer:
    tool = TOOLS.get(call["name"])
    if tool is None or not tool.offered(ctx):
        return _Fault(f"There is no tool named {call['name']}.")
    try:
        arguments = tool.model_validate(_without_nulls(call["args"]))
    except ValidationError as error:
        return _Fault(" ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors()))
    try:
        return arguments.use(ctx)
    except (BadQuery, Refused) as error:
        return _Fault(ctx.gate.mask_error(error, None))


def _without_nulls(arguments: object) -> object:
    """Many models send null for an optional argument that they mean to leave out."""
    if isinstance(arguments, dict):
        return {name: _without_nulls(value) for name, value in arguments.items() if value is not None}
    return [_without_nulls(each) for each in arguments] if isinstance(arguments, list) else arguments
