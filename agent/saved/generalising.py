"""Turning an answer that a curator has verified into a saved query."""

import re
from datetime import date, timedelta

from sqlglot import exp

from agent.answer import Draft, Part
from agent.compose.settings import AnswerSettings
from agent.database.checked import CheckedQuery
from agent.formats import words
from agent.saved.periods import period_in
from agent.saved.settings import ParameterType, SavedQuery
from agent.saved.wording import TOKEN, number_in
from agent.splice import Edit, replacing, splice

_LONGEST_PERIOD = 4


def generalise(question: str, part: Part, query: CheckedQuery, conventions: AnswerSettings) -> SavedQuery:
    """A literal becomes a parameter where the question names it. Any other is part of what the query means."""
    assert part.query is not None
    maker = _Maker(re.sub(r"[{}]", "", " ".join(question.split())), part.query)
    literals = [literal for literal in query.tree.find_all(exp.Literal) if "start" in literal.meta]
    maker.take_period(literals, conventions)
    for value in dict.fromkeys((literal.name, literal.is_string) for literal in literals):
        same = [
            literal for literal in literals if (literal.name, literal.is_string) == value and maker.is_free(literal)
        ]
        typed = [repair.mention for repair in part.repairs if repair.value == value[0]]
        if same and value[0] == str(part.query.today):
            maker.edits += [edit for literal in same if (edit := replacing(literal, ":today"))]
        elif same:
            maker.take_value(same, typed, query)
    return SavedQuery(
        asks=(maker.ask,),
        sql=splice(query.sql, maker.edits),
        says=maker.says,
        database=query.database,
        parameters=maker.types,
        formats=part.query.formats,
    )


class _Maker:
    def __init__(self, ask: str, draft: Draft) -> None:
        self.ask, self.says, self._today = ask, draft.says, draft.today or date.today()
        self.edits: list[Edit] = []
        self.types: dict[str, ParameterType] = {}

    def is_free(self, literal: exp.Literal) -> bool:
        return all(edit.start != literal.meta["start"] for edit in self.edits)

    def take_period(self, literals: list[exp.Literal], conventions: AnswerSettings) -> None:
        """Only `>= first day` with `< the day after` is general: other bounds would be wrong for other periods."""
        tokens = list(TOKEN.finditer(self.ask))
        spans = (
            self.ask[a.start() : b.end()] for at, a in enumerate(tokens) for b in tokens[at : at + _LONGEST_PERIOD]
        )
        for typed in sorted(spans, key=len, reverse=True):
            period = period_in(typed, self._today, conventions)
            if period is None or period.end - period.start == timedelta(days=1):
                continue
            starts = [each for each in literals if each.name == str(period.start) and isinstance(each.parent, exp.GTE)]
            ends = [each for each in literals if each.name == str(period.end) and isinstance(each.parent, exp.LT)]
            if starts and ends:
                self._blank("period", "period", [typed])
                self.edits += [edit for each in starts if (edit := replacing(each, ":period_start"))]
                self.edits += [edit for each in ends if (edit := replacing(each, ":period_end"))]
                return

    def take_value(self, literals: list[exp.Literal], typed: list[str], query: CheckedQuery) -> None:
        """Only a value that stands once, alone on one side of a comparison or as the limit."""
        literal, parent = literals[0], literals[0].parent
        if len(literals) != 1 or not isinstance(parent, exp.EQ | exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Limit):
            return
        kind: ParameterType = "date" if re.fullmatch(r"\d{4}-\d\d-\d\d", literal.name) else "name"
        if not literal.is_string:
            kind = "number"
            typed = [token for token in TOKEN.findall(self.ask) if number_in(token) == number_in(literal.name)]
        elif kind == "name" and not (isinstance(parent, exp.EQ) and literal.name.strip("0123456789-/ ")):
            return
        column = parent.find(exp.Column)
        source = query.source(column) if column else None
        name = "_".join(word for word in words(source.name) if word.isascii()) if source else "limit"
        blank = f"{name or 'value'}_asked" if kind == "number" else name or "value"
        if blank not in self.types and self._blank(blank, kind, [*typed, literal.name]):
            self.edits += filter(None, [replacing(literal, f":{blank}")])

    def _blank(self, blank: str, kind: ParameterType, spellings: list[str]) -> bool:
        pattern = re.compile(rf"(?i)(?<![\w{{])(?:{'|'.join(map(re.escape, spellings))})(?![\w}}])")
        if len(pattern.findall(self.ask)) != 1:
            return False
        self.ask, self.says = (pattern.sub(f"{{{blank}}}", text) for text in (self.ask, self.says))
        self.types[blank] = kind
        return True
