"""From what a model wrote to a draft that can be checked and run."""

import json
import re
from contextlib import suppress

from pydantic import BaseModel, Field

from agent.core.answer import ChartKind, Draft
from agent.core.table import Format
from agent.flows.context import RunContext
from agent.flows.conversation.intents import chart_asked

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
KEPT_FAILING = "The model kept replying without a query. Ask about the data in other words, or type `help`."


class Query(BaseModel):
    sql: str
    says: str = ""
    if_empty: str = Field("", description="Only if the asker does not write English: a sentence for no rows")
    formats: dict[str, Format] = Field({}, description="By column. fraction: 0.15 is 15%")
    chart: ChartKind | None = Field(None, description="Only if asked for")
    database: str = Field("", description="Only if there are several")

    def draft(self, ctx: RunContext) -> Draft:
        """With the real values back in the place of their placeholders."""
        databases, gate = ctx.resources.databases, ctx.gate
        database = self.database if self.database in databases else ""
        dialect = databases[database or next(iter(databases))].dialect
        asked = " ".join((*(turn.text for turn in ctx.history[-3:]), ctx.question.text))
        periods = [typed for typed, period in ctx.periods_in(asked).items() if f"'{period.start}" in self.sql]
        return Draft(
            sql=gate.unmask_sql(self.sql.strip().rstrip(";"), dialect),
            database=database,
            says=gate.unmask(self.says.strip()),
            if_empty=gate.unmask(self.if_empty.strip()),
            formats=self.formats,
            chart=chart_asked(ctx.question.text) or self.chart,
            blanks={f"period{number}": typed for number, typed in enumerate(periods, start=1)},
            today=ctx.today,
        )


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
