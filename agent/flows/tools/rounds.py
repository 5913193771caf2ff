"""One round of a longer flow: the model's calls are made, and their queries run side by side."""

import json
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass

from langchain_core.messages import ToolCall

from agent.core.answer import Answer
from agent.core.errors import AskrowError
from agent.core.journal import Step
from agent.flows import queries
from agent.flows.context import RunContext
from agent.flows.queries import Outcome, PreparedQuery
from agent.flows.tools.base import Plan, TextReply, Tool
from agent.flows.tools.dispatch import ToolError, use
from agent.flows.tools.responses import report
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined

MAX_CALLS = 10
_AT_ONCE = 4
"""Queries, so that one question cannot take all of a database's connections."""
MAX_ROWS = 1000
"""Of one result. Each is stored after every round."""


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    tool: Tool | ToolError
    response: Masked
    results: tuple[str, ...] = ()
    """The names of those that its queries gave."""
    is_whole: bool = False
    """It gave queries, and all of them ran with every name found."""


def step(call: ToolCall, response: Masked) -> Step:
    return Step(tool=call["name"], arguments=json.dumps(call["args"], ensure_ascii=False), response=response)


def run_calls(ctx: RunContext, calls: Sequence[ToolCall], tools: Sequence[Tool | ToolError]) -> list[ToolResult]:
    """Only the running of queries leaves this thread, so placeholders and results are numbered in the calls' order."""
    too_many = ToolError(fixed("That was not run. Make at most {} calls at once.", MAX_CALLS))
    tools = [*tools[:MAX_CALLS], *[too_many] * (len(tools) - MAX_CALLS)]
    started: list[Masked | list[Future[Outcome]]] = []
    pool = ThreadPoolExecutor(_AT_ONCE, "query")
    try:
        for tool in tools:
            started.append(_start(ctx, tool, pool))
        return [_finish(ctx, *each) for each in zip(calls, tools, started, strict=True)]
    except AskrowError:
        # What the other queries gave is still evidence.
        pool.shutdown(cancel_futures=True)
        ran = (future for each in started if not isinstance(each, str) for future in each if not future.cancelled())
        for evidence in queries.results([future.result() for future in ran if not future.exception()]):
            ctx.name_result(evidence)
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start(ctx: RunContext, tool: Tool | ToolError, pool: ThreadPoolExecutor) -> Masked | list[Future[Outcome]]:
    match effect := use(ctx, tool):
        case ToolError():
            return effect.told
        case Plan():
            checked = [queries.check(ctx, draft) for draft in effect.drafts]
            return [pool.submit(copy_context().run, queries.run, ctx, each, MAX_ROWS) for each in checked]
        case TextReply() | Answer():
            return fixed("That was not posted. Read the other results first.")
    return effect


def _finish(
    ctx: RunContext, call: ToolCall, tool: Tool | ToolError, started: Masked | list[Future[Outcome]]
) -> ToolResult:
    if isinstance(started, str):
        return ToolResult(call, tool, started)
    outcomes = [future.result() for future in started]
    response = joined("\n", (report(ctx, outcome) for outcome in outcomes))
    names = tuple(map(ctx.name_result, queries.results(outcomes)))
    is_whole = all(isinstance(each, PreparedQuery) and not (each.unmatched or each.faults) for each in outcomes)
    return ToolResult(call, tool, response, names, is_whole)
