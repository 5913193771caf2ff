"""One call of a program's, from its arguments to what it is shown. A new tool is an entry in `TOOLS`."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from agent.core import calls
from agent.core.answer import Answer
from agent.core.calls import Arguments, Served
from agent.core.errors import Refused
from agent.core.findings import Finding
from agent.core.question import SHOWN_ROWS
from agent.flows import concealing
from agent.flows.calls import lookups, querying
from agent.flows.calls.reply import Reply
from agent.flows.context import RunContext
from agent.flows.shortcuts import shortcut
from agent.masking.placeholders import keyed_in

MAX_REMEMBERED = 5000
"""Of the placeholders in one result."""

TOOLS: dict[type[Arguments], Callable[[RunContext, Any], Reply]] = {
    calls.FindTables: lookups.find_tables,
    calls.DescribeTables: lookups.describe_tables,
    calls.SearchProperNouns: lookups.search_proper_nouns,
    calls.FindMetrics: lookups.find_metrics,
    calls.SearchDocuments: lookups.search_documents,
    calls.OwnSql: querying.own_sql,
    calls.RunSql: querying.run_sql,
    calls.QueryMetrics: querying.query_metrics,
    calls.Why: querying.why,
}


class Serving:
    def __init__(self, arguments: Arguments) -> None:
        self._arguments = arguments
        self._found: Finding | None = None

    def __call__(self, ctx: RunContext) -> Answer | None:
        """None if the call is a question for the model."""
        used = keyed_in(self._arguments.model_dump_json()) if ctx.masking else ()
        if unknown := [each for each in used if each not in ctx.gate.placeholders]:
            raise Refused(f"I do not know what {unknown[0]} stands for. Repeat the call that gave it, with fewer rows.")
        if isinstance(self._arguments, calls.Ask):
            return shortcut(ctx)
        answer, self._found = TOOLS[type(self._arguments)](ctx, self._arguments)
        return answer

    def served(self, ctx: RunContext, answer: Answer) -> Served:
        answer = concealing.for_the_thread(ctx, answer)
        shown, kept = concealing.for_the_caller(ctx, answer), answer.head(SHOWN_ROWS)
        found = self._found.model_dump(mode="json") if self._found else {}
        if ctx.masking is None:
            return Served(answer=answer, shown=shown, found=found)
        texts = ctx.gate.placeholders

        def among(text: str) -> dict[str, str]:
            return {each: texts[each] for each in islice(keyed_in(text), MAX_REMEMBERED) if each in texts}

        # A thread needs only the placeholders of the rows that it keeps.
        earlier = ctx.history[-1].answer.stand_ins if ctx.history else {}
        stand_ins = earlier | ctx.masking.known | among(kept.model_dump_json(exclude={"stand_ins"}))
        return Served(
            answer=answer.model_copy(update={"stand_ins": stand_ins}),
            shown=shown,
            found=found,
            placeholders=among(f"{found} {shown.head(0).model_dump_json()} {shown.model_dump_json()}"),
        )
