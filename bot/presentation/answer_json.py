"""An answer as JSON, for `--json` and for the API."""

from typing import Any

from pydantic import Field

from agent.core.answer import Answer, NameMatch, Part, Role, Source, Status
from agent.core.values import Value
from agent.text.formats import plain


class PartJson(Value, title="Part"):
    text: str
    notes: list[str] = Field(description="What the reader must know to trust it")
    sql: str | None
    parameters: dict[str, Any] = Field(description="The values of the query's :parameters")
    columns: list[str]
    rows: list[list[Any]] = Field(description="Decimals are strings with every digit, and dates are in ISO 8601")
    truncated: bool
    names: list[NameMatch] = Field(description="The names that were repaired")
    sources: list[Source]
    verified: bool = Field(description="It is a saved query")
    role: Role = Field(description="What it is in the report of an investigation")
    cites: list[int] = Field(description="The positions in `evidence` of the results that it rests on")


class AnswerJson(PartJson):
    """The fields of its first part stand at the top too."""

    status: Status
    choices: list[str] = Field(description="With `clarify`: ask again in the thread, with one of these or its number")
    model_calls: int
    input_tokens: int
    parts: list[PartJson]
    evidence: list[PartJson] = Field(description="Of an investigation: each result that it gathered")
    next_questions: list[str]


def answer_json(answer: Answer) -> dict[str, Any]:
    """In the form of `AnswerJson`."""
    parts = [_part_json(part) for part in answer.parts]
    return {
        "status": answer.status,
        **parts[0],
        "choices": [choice.label for choice in answer.choices],
        "model_calls": len(answer.calls),
        "input_tokens": answer.input_tokens,
        "parts": parts,
        "evidence": [_part_json(part) for part in answer.evidence],
        "next_questions": answer.next_questions,
    }


def parameters_of(part: Part) -> dict[str, Any]:
    return {name: plain(value) for name, value in part.query.parameters.items()} if part.query else {}


def _part_json(part: Part) -> dict[str, Any]:
    table = part.table
    return {
        "text": part.text,
        "notes": part.notes,
        "sql": part.query.sql if part.query else None,
        "parameters": parameters_of(part),
        "columns": table.names if table else [],
        "rows": [[plain(cell) for cell in row] for row in table.rows] if table else [],
        "truncated": bool(table and table.truncated),
        "names": [repair.model_dump() for repair in part.repairs],
        "sources": [source.model_dump() for source in part.sources],
        "verified": bool(part.query and part.query.verified),
        "role": part.role,
        "cites": part.cites,
    }
