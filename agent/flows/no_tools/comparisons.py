"""The words that make a number a limit, as patterns for what stands before it and after it."""

from typing import Literal, TypeAlias

Comparison: TypeAlias = Literal["<", "<=", ">", ">="]

BEFORE: dict[str, Comparison] = {
    r"no more than|not more than|not over|at most|up to|max(?:imum)?(?: of)?|within|budget(?: of| is)?|<=": "<=",
    r"no less than|not less than|not under|at least|min(?:imum)?(?: of)?|>=": ">=",
    r"under|below|(?:less|cheaper|lower|shorter|lighter|smaller|fewer) than|<": "<",
    r"over|above|exceed(?:s|ed|ing)?|(?:more|more expensive|higher|greater|taller|longer|heavier|bigger|larger) than"
    r"|>": ">",
}
AFTER: dict[str, Comparison] = {
    r"(?:or|and) (?:less|fewer|under|below|cheaper|lower|worse)|max|at most|tops": "<=",
    r"(?:or|and) (?:more|over|above|up|higher|better)|minimum": ">=",
}
