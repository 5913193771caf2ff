"""An answer in the terminal, for people or as JSON."""

from typing import Any

from agent.core.answer import Answer, Part
from agent.core.errors import AskrowError, Refused
from agent.core.table import ResultTable
from agent.text.formats import is_number, show_rows, title
from bot.cli.terminal import err, inert, out, print_json, print_table
from bot.presentation.answer_json import answer_json, parameters_of
from bot.presentation.grid import for_reading
from bot.presentation.pivot import pivot_of
from bot.presentation.report import as_line

_MAX_ROWS = 50
_MAX_PIVOT_COLUMNS = 15


def failure(error: AskrowError) -> Answer:
    return Answer.saying("refused" if isinstance(error, Refused) else "failed", str(error))


def failure_json(error: AskrowError) -> dict[str, Any]:
    return answer_json(failure(error))


def print_answer(answer: Answer, as_json: bool, echo_sql: bool = True) -> bool:
    """Returns whether it is an answer or a question back."""
    succeeded = answer.status in ("answered", "clarify")
    if as_json:
        print_json(answer_json(answer))
    elif not succeeded:
        err.print(inert("\n".join(part.text for part in answer.parts)), style="red")
    elif answer.evidence:
        _print_report(answer)
    else:
        for position, part in enumerate(answer.parts):
            if position:
                out.print()
            _print_part(part, echo_sql)
        for number, choice in enumerate(answer.choices, start=1):
            out.print(f"  {number}. {inert(choice.label)}")
    return succeeded


def _print_report(answer: Answer) -> None:
    """The results that it cites go first, so that the finding is what stays on the screen."""
    cited = sorted({at for part in answer.parts for at in part.cites})
    for number, at in enumerate(cited, start=1):
        _print_part(answer.evidence[at].model_copy(update={"text": f"[{number}] {answer.evidence[at].text}"}), True)
        out.print()
    for part in answer.parts:
        marks = "".join(f" [{cited.index(at) + 1}]" for at in part.cites)
        out.print(inert(as_line(part) + marks), style="" if part.role else "bold")
    for note in answer.parts[0].notes:
        out.print(inert(note))
    for question in answer.next_questions:
        out.print(inert(f"Next: {question}"), style="dim")


def _print_part(part: Part, echo_sql: bool) -> None:
    out.print(inert(part.text), style="bold")
    if (table := for_reading(part)) and table.rows and not (part.told and echo_sql):
        out.print()
        _print_rows(table, _MAX_ROWS, may_pivot=echo_sql)
        out.print()
    for repair in part.repairs:
        out.print(inert(f"Read “{repair.mention}” as {repair.value}."), style="yellow")
    for note in part.notes:
        out.print(inert(note))
    for source in part.sources:
        out.print(inert(f"Source: {source.source}{source.location and ', '}{source.location}"), style="dim")
    if part.query and part.query.verified:
        out.print(inert(f"Verified: saved query {part.query.verified}."), style="green")
    if part.query and echo_sql:
        out.print(inert(part.query.readable_sql), style="dim")
        for name, value in parameters_of(part).items():
            if f":{name}" in part.query.readable_sql:
                out.print(inert(f"-- :{name} is {value}"), style="dim")


def _print_rows(table: ResultTable, most: int, may_pivot: bool) -> None:
    """A person's own SQL is shown as it was written, and so is a cross table that would be too wide."""
    pivot = pivot_of(table, _MAX_PIVOT_COLUMNS) if may_pivot else None
    if pivot and len(pivot.headings) <= _MAX_PIVOT_COLUMNS:
        out.print(inert(pivot.caption), style="dim")
        print_table(pivot.headings, pivot.rows[:most], pivot.right)
        more = len(pivot.rows) - most
    else:
        shown = table.rows[:most]
        right = [any(is_number(row[position]) for row in shown) for position in range(len(table.headings))]
        print_table([title(name) for name in table.names], show_rows(shown, table.headings), right)
        more = len(table.rows) - most
    if more > 0:
        out.print(f"… and {more:,} more rows. --json prints them all.", style="dim")
