"""Acting on what a model replied."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from pydantic import ValidationError

from agent.core.answer import Answer, Part
from agent.core.errors import BadQuery, Refused
from agent.flows.ask.tool import Final
from agent.flows.ask.tools import TOOLS, Query
from agent.flows.context import RunContext

_THOUGHTS = re.compile(r"<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"```[ \t]*(?:\w*sql\w*|postgres\w*|duckdb)?\s*(.+?)(?:```|$)", re.DOTALL | re.IGNORECASE)
_STATEMENT = re.compile(
    r"^\s*(?:SQL:\s*)?`?(\(*\s*(?:select\b|with\s+(?:recursive\s+)?\S+\s*(?:\(|as\b)|insert\s+into|update\s+\S+\s+set"
    r"|delete\s+from|(?:drop|alter|create|truncate)\s+(?:table|view|database)).*)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_KEYED = re.compile(r"""\{\s*(?:[^{}]*,\s*)?"(?:sql|query)"\s*:\s*("(?:[^"\\]|\\.)*")""")
_PROSE = re.compile(r"(?:;\s*|\n\s*\n\s*)(?=(?:This|That|The|It|Here|Note|Explanation|I|We|You|Let)\b[ :'’])")
"""Where a sentence follows a query that is not fenced."""
NO_QUERY = "The reply held no query."
_GAP = "I could not answer the rest of your message. Ask it by itself."


class _Fault(str):
    """What the model is told about a call that it got wrong."""


@dataclass(frozen=True)
class Reaction:
    responses: list[BaseMessage]
    """What the model is told, if it is asked again."""
    result: Final | Answer | None
    """None if it must be asked again."""
    understood: bool = True


def sql_in(text: str) -> str:
    """The query in a reply that is only SQL, bare or fenced. Empty if there is none."""
    text = _THOUGHTS.sub("", text)
    fenced = _FENCED.search(text)
    if text.lstrip().startswith(("{", "```json")) and (keyed := _KEYED.search(text)):
        with suppress(ValueError):
            return str(json.loads(keyed[1], strict=False)).strip()
    if fenced and fenced[1].lstrip().startswith(("--", "/*")):
        return fenced[1].strip()
    statement = _STATEMENT.search(fenced[1] if fenced else text)
    if not statement:
        return ""
    sql = statement[1].strip()
    if not fenced:
        ends = (end.start() for end in _PROSE.finditer(sql) if sql.count("'", 0, end.start()) % 2 == 0)
        sql = sql[: next(ends, None)].strip()
    is_inline = "`" in statement[0][:2] and sql.count("`") % 2
    return sql.removesuffix("`") if is_inline else sql


def react(ctx: RunContext, reply: AIMessage, may_retry: bool) -> Reaction:
    """With `may_retry`, a reply of which one request is faulty goes back whole. Else the answer owns up to the gap."""
    if not reply.tool_calls and not reply.invalid_tool_calls:
        if sql := sql_in(reply.text):
            return Reaction([], Final(drafts=(Query(sql=sql).draft(ctx),)))
        return Reaction([HumanMessage(f"{NO_QUERY} Call one of the tools.")], None, understood=False)
    results = [_use(ctx, call) for call in reply.tool_calls]
    faulty = bool(reply.invalid_tool_calls) or any(isinstance(result, _Fault) for result in results)
    received = "Send this again, with the other call corrected." if faulty and may_retry else "Received."
    responses: list[BaseMessage] = [
        ToolMessage(str(result) if isinstance(result, str) else received, tool_call_id=call["id"])
        for call, result in zip(reply.tool_calls, results, strict=True)
    ]
    responses += [
        ToolMessage("The arguments are not JSON.", tool_call_id=call["id"]) for call in reply.invalid_tool_calls
    ]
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
