"""The tools that a model is offered, and what comes of its calls. A new one is a `Tool` and an entry in `TOOLS`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ValidationError

from agent.core.answer import Answer, Part
from agent.core.errors import BadQuery, Refused
from agent.flows.ask.check_freshness import CheckFreshness
from agent.flows.ask.forecast import Forecast
from agent.flows.ask.investigate import Investigate
from agent.flows.ask.lesson_tools import Correction, Remember
from agent.flows.ask.lineage import Lineage
from agent.flows.ask.metric_tools import FindMetrics, QueryMetrics
from agent.flows.ask.query_tools import (
    DescribeTables,
    GiveAnswer,
    ListTables,
    Preview,
    SearchProperNouns,
    UseSavedQuery,
)
from agent.flows.ask.read_texts import ReadTexts
from agent.flows.ask.reply_tools import AskUser, Decline, Pick, Reply, StaySilent
from agent.flows.ask.schedule import Schedule
from agent.flows.ask.search_documents import SearchDocuments
from agent.flows.ask.search_products import SearchCatalogue
from agent.flows.ask.tool import GAP, Effect, Handover, InWords, Plan, Tool
from agent.flows.ask.why_tool import ExplainChange
from agent.flows.context import RunContext
from agent.flows.drafts import draft_of, only_sql_in
from agent.llm.prompt import Masked, ModelReply
from agent.masking.text import fixed, text_of

TOOLS: dict[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        GiveAnswer,
        Investigate,
        QueryMetrics,
        FindMetrics,
        Forecast,
        Schedule,
        Reply,
        AskUser,
        Decline,
        Preview,
        ExplainChange,
        SearchProperNouns,
        ListTables,
        DescribeTables,
        Lineage,
        UseSavedQuery,
        CheckFreshness,
        SearchDocuments,
        SearchCatalogue,
        ReadTexts,
        Remember,
        Pick,
        StaySilent,
        Correction,
    )
}


@dataclass(frozen=True)
class Mistake:
    """A call that the model got wrong."""

    told: Masked


NOT_JSON = Mistake(fixed("The arguments are not JSON."))


@dataclass(frozen=True)
class Reaction:
    responses: tuple[Masked, ...] = ()
    """One for each call, in case the model is asked again."""
    effect: Plan | InWords | Answer | Handover | None = None
    """None if it must be asked again."""
    understood: bool = True


def offered(ctx: RunContext) -> list[type[Tool]]:
    return [tool for tool in TOOLS.values() if tool.offered(ctx)]


def definitions(tools: Iterable[type[Tool]], several_databases: bool, filters: bool = False) -> list[dict[str, Any]]:
    return [_definition(tool, several_databases, filters) for tool in tools]


def react(ctx: RunContext, reply: ModelReply, may_retry: bool) -> Reaction:
    """With `may_retry`, a reply of which one request is faulty goes back whole. Else the answer owns up to the gap."""
    if not reply.tool_calls and not reply.invalid_tool_calls:
        return _react_to_text(ctx, text_of(reply))
    if any((tool := TOOLS.get(call["name"])) and tool.hands_over and tool.offered(ctx) for call in reply.tool_calls):
        return Reaction(effect=Handover(tuple(reply.tool_calls)))
    effects = [use(ctx, parse(ctx, call, TOOLS)) for call in reply.tool_calls]
    effects += [NOT_JSON] * len(reply.invalid_tool_calls)
    faulty = any(isinstance(effect, Mistake) for effect in effects)
    received = fixed("Send this again, with the other call corrected.") if faulty and may_retry else fixed("")
    responses = tuple(
        each.told if isinstance(each, Mistake) else each if isinstance(each, str) else received for each in effects
    )
    plans = [each for each in effects if isinstance(each, Plan)]
    endings = [each for each in effects if isinstance(each, InWords | Answer)]
    if not plans and any(isinstance(each, str) and each for each in effects):
        # Words that came beside a preview or a search were written without what it found.
        endings = [each for each in endings if isinstance(each, Answer)]
        unread = fixed("That was not posted. Read the other results, and then reply.")
        responses = tuple(
            unread if isinstance(each, InWords) else told for each, told in zip(effects, responses, strict=True)
        )
    if faulty and may_retry and any(isinstance(each, InWords) for each in endings):
        return Reaction(responses, None, understood=False)
    if not plans:
        return Reaction(
            responses,
            endings[0] if endings else None,
            understood=not all(isinstance(each, Mistake) for each in effects),
        )
    if faulty and may_retry:
        return Reaction(responses, None, understood=False)
    parts = [part for each in effects if isinstance(each, Plan | Answer) for part in each.parts if part.text]
    plan = Plan(
        tuple(draft for each in plans for draft in each.drafts),
        tuple(sentence for each in plans for sentence in each.sentences),
        (*parts, *[Part(text=GAP)] * faulty),
        asides=tuple(each for each in endings if isinstance(each, InWords)),
    )
    return Reaction(responses, plan)


def _react_to_text(ctx: RunContext, text: Masked) -> Reaction:
    if ctx.resources.databases and (sql := only_sql_in(text)):
        return Reaction(effect=Plan((draft_of(ctx, sql),), ("",), bare=True))
    if text:
        return Reaction(effect=InWords(text))
    return Reaction(effect=Answer.silence()) if ctx.question.overheard and not ctx.seen else Reaction(understood=False)


def parse(ctx: RunContext, call: ToolCall, tools: Mapping[str, type[Tool]]) -> Tool | Mistake:
    tool = tools.get(call["name"])
    # A schema tool does no harm where it was only left out to save tokens.
    if tool is None or not (
        tool.offered(ctx) or (tool in (ListTables, DescribeTables, FindMetrics) and ctx.resources.databases)
    ):
        return Mistake(fixed("There is no tool named {}.", ctx.gate.scrub(call["name"])))
    try:
        return tool.model_validate(_without_nulls(call["args"]))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        return Mistake(ctx.gate.scrub(" ".join(problems)))


def use(ctx: RunContext, tool: Tool | Mistake) -> Effect | Mistake:
    try:
        return tool if isinstance(tool, Mistake) else tool.use(ctx)
    except (BadQuery, Refused) as error:
        return Mistake(ctx.gate.mask_error(error, None))


def _without_nulls(arguments: object) -> object:
    """Many models send null for an optional argument that they mean to leave out."""
    if isinstance(arguments, dict):
        return {name: _without_nulls(value) for name, value in arguments.items() if value is not None}
    return [_without_nulls(each) for each in arguments] if isinstance(arguments, list) else arguments


@cache
def _definition(tool: type[Tool], several_databases: bool, filters: bool) -> dict[str, Any]:
    definition = convert_to_openai_tool(tool)
    needless = {"default", "anyOf", "minLength", "minItems", "maxItems", *(() if several_databases else ["database"])}
    needless |= set() if filters else {"include"}

    def lean(schema: Any) -> Any:
        """Without what costs tokens on every call and says next to nothing, such as defaults and null alternatives."""
        if not isinstance(schema, dict):
            return schema
        kept = {key: lean(value) for key, value in schema.items() if key not in needless}
        return kept | lean(schema["anyOf"][0]) if "anyOf" in schema else kept

    return {**definition, "function": {**lean(definition["function"]), "name": tool.name}}
