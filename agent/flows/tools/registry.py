"""The tools that a model is offered, and their schemas. A new one is a `Tool` and an entry in `TOOLS`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from langchain_core.utils.function_calling import convert_to_openai_tool

from agent.flows.context import RunContext
from agent.flows.tools.base import Tool
from agent.flows.tools.documents import SearchDocuments
from agent.flows.tools.forecast import Forecast
from agent.flows.tools.freshness import CheckFreshness
from agent.flows.tools.handovers import Investigate, Schedule
from agent.flows.tools.lessons import Correction, Remember
from agent.flows.tools.lineage import Lineage
from agent.flows.tools.metrics import FindMetrics, QueryMetrics
from agent.flows.tools.products import SearchCatalogue
from agent.flows.tools.replies import AskUser, Decline, Pick, Reply, StaySilent
from agent.flows.tools.sql import (
    DescribeTables,
    GiveAnswer,
    ListTables,
    Preview,
    SearchProperNouns,
    UseSavedQuery,
)
from agent.flows.tools.texts import ReadTexts
from agent.flows.tools.why import ExplainChange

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


def offered(ctx: RunContext) -> list[type[Tool]]:
    return [tool for tool in TOOLS.values() if tool.offered(ctx)]


def definitions(tools: Iterable[type[Tool]], several_databases: bool, filters: bool = False) -> list[dict[str, Any]]:
    return [_definition(tool, several_databases, filters) for tool in tools]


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
