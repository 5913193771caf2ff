"""Turning an answer that a curator has verified into a saved query.

A literal that stays fixed only narrows what the query matches. One that is wrongly made a parameter gives wrong
figures marked as verified, so every doubt leaves it fixed.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.calendar.mentions import MAX_PERIOD_WORDS, is_relative, names_a_date
from agent.calendar.parameters import TODAY, periods_of
from agent.calendar.periods import Period
from agent.config.knowledge import ParameterType, SavedQuery
from agent.core.answer import NameMatch, Part
from agent.core.errors import Refused
from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId
from agent.sql.nodes import compared_with
from agent.sql.splice import replacing, splice
from agent.text.figures import is_grounded
from agent.text.inflection import singular
from agent.text.normal_form import number_in
from agent.text.words import TOKEN, words

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_OR_YEAR = re.compile(r"(?:19|20)\d\d(?:$|[-/%])")
_COMPARISONS = exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE
_UNITS = frozenset({"day", "week", "month", "quarter", "year", "hour", "minute", "%", "percent"})


def generalise(
    question: str, part: Part, query: CheckedQuery, calendar: Calendar, own: Mapping[ColumnId, str]
) -> SavedQuery:
    """A literal becomes a parameter where the question names it. `own` has the values that mark its asker's rows.

    Raises Refused if the query holds only for now, or only for that person.
    """
    ask = re.sub(r"[{}]", "", " ".join(question.split()))
    maker = _Maker(ask, part, query, calendar)
    maker.take_all()
    if maker.fixed_dates and any(map(_is_dated, maker.taken_values)):
        # The dates that are left may have been worked out from the one that was named.
        maker = _Maker(ask, part, query, calendar)
        maker.take_all(dates_too=False)
    assert part.query is not None
    moving = [name for name, period in periods_of(part.query, calendar).items() if period.moves and name != TODAY]
    if maker.fixed_dates and (moving or is_relative(maker.ask)):
        raise Refused(
            "This query has fixed dates, so it would be wrong on a later day. "
            "Save it under a question that names those dates, or correct the SQL to work them out from today's date."
        )
    if any(_is_own(literal, query, own) for literal in maker.fixed if not set(words(literal.name)) <= set(words(ask))):
        raise Refused(
            "This query is about whoever asked it. Correct the SQL to pick that person by name, "
            "and save it under a question that names them."
        )
    return maker.saved()


def _is_own(literal: exp.Literal, query: CheckedQuery, own: Mapping[ColumnId, str]) -> bool:
    compared = filter(None, map(query.source, compared_with(literal)))
    return any(column in own and own[column].casefold() == literal.name.casefold() for column in compared)


def _is_dated(literal: exp.Literal) -> bool:
    return bool(_DATE_OR_YEAR.match(literal.name))


class _Maker:
    def __init__(self, ask: str, part: Part, query: CheckedQuery, calendar: Calendar) -> None:
        assert part.query is not None
        self.ask, self._says, self._today = ask, part.query.says or part.query.measures, calendar.today
        self._draft, self._repairs, self._query, self._calendar = part.query, part.repairs, query, calendar
        self._subjects = part.subjects
        self._literals = query.literals
        self._placeholders: dict[int, str] = {}
        self._types: dict[str, ParameterType] = {}

    @property
    def fixed(self) -> list[exp.Literal]:
        return [literal for literal in self._literals if id(literal) not in self._placeholders]

    @property
    def fixed_dates(self) -> list[exp.Literal]:
        return [each for each in self.fixed if _is_dated(each) and (each.is_string or self._is_about_time(each))]

    @property
    def taken_values(self) -> list[exp.Literal]:
        return [literal for literal in self._literals if self._placeholders.get(id(literal), "today") != "today"]

    def saved(self) -> SavedQuery:
        edits = (replacing(each, f":{name}") for each in self._literals if (name := self._placeholders.get(id(each))))
        moves = "today" in self._placeholders.values() or any(map(_is_dated, self.taken_values))
        stale = (moves and names_a_date(self._says)) or not is_grounded(self._says, [self.ask])
        stale = stale or self._says_more_of_a_name()
        return SavedQuery(
            asks=(self.ask,),
            sql=splice(self._query.sql, filter(None, edits)),
            says="" if stale and self._placeholders else self._says,
            database=self._query.database,
            parameters=self._types,
            formats=self._draft.formats,
        )

    def _says_more_of_a_name(self) -> bool:
        """As "Ismael {last_name}" does, which would be false of anyone else."""
        said = re.sub(r"\{[^{}]*\}", "_", self._says)
        named = [*self._subjects, *(repair.value for repair in self._repairs)]
        named += [word for word in re.findall(r"(?<=[\w,] )\w+|\w+(?= _)", said) if word[0].isupper()]
        staying = words(" ".join((self.ask, *(literal.name for literal in self.fixed))))
        return bool(set(words(" ".join(named))).intersection(words(said)).difference(staying))

    def take_all(self, dates_too: bool = True) -> None:
        named = {day for typed, period in self._periods() if not is_relative(typed) for day in period}
        if dates_too:
            self._take_period()
        for literal in self.fixed:
            if literal.name == str(self._draft.today) and self._today not in named:
                self._placeholders[id(literal)] = "today"
            elif dates_too or not _is_dated(literal):
                self._take_value(literal)

    def _periods(self) -> Iterator[tuple[str, Period]]:
        """Those that the question names, the longest wording first."""
        tokens = list(TOKEN.finditer(self.ask))
        spans = [
            self.ask[a.start() : b.end()] for at, a in enumerate(tokens) for b in tokens[at : at + MAX_PERIOD_WORDS]
        ]
        for typed in sorted(spans, key=len, reverse=True):
            if not re.match(r"(?i)of |.* of$", typed) and (period := self._calendar.read(typed)):
                yield typed, period.dates

    def _take_period(self) -> None:
        """Only `>= first day` with `< the day after` is general: other bounds would be wrong for other periods."""
        for typed, period in self._periods():
            starts = [
                each for each in self.fixed if each.name == str(period.start) and isinstance(each.parent, exp.GTE)
            ]
            ends = [each for each in self.fixed if each.name == str(period.end) and isinstance(each.parent, exp.LT)]
            if starts and ends and not self._is_in_a_name(typed) and self._blank("period", "period", [typed]):
                self._placeholders |= dict.fromkeys(map(id, starts), "period_start")
                self._placeholders |= dict.fromkeys(map(id, ends), "period_end")
                return

    def _take_value(self, literal: exp.Literal) -> None:
        """Only a value that stands once, alone on one side of a comparison or as the limit."""
        parent = literal.parent
        if not isinstance(parent, (*_COMPARISONS, exp.Limit)) or self._is_repeated(literal):
            return
        kind: ParameterType = "name"
        typed = [repair.mention for repair in self._repairs if self._is_repair_of(repair, literal)] + [literal.name]
        if _DAY.fullmatch(literal.name):
            kind, one_day = "date", timedelta(days=1)
            typed = [text for text, (start, end) in self._periods() if str(start) == literal.name == str(end - one_day)]
        elif not literal.is_string:
            kind, typed = "number", self._as_typed(literal)
        elif not (isinstance(parent, exp.EQ) and literal.name.strip("0123456789-/ ")):
            return
        name = "_".join(word for word in self._column_words(literal) if word.isascii())
        name = "limit" if isinstance(parent, exp.Limit) else name if name[:1].isalpha() else "value"
        blank = f"{name}_asked" if kind == "number" else name
        if typed and blank not in self._types and self._blank(blank, kind, typed):
            self._placeholders[id(literal)] = blank

    def _is_repair_of(self, repair: NameMatch, literal: exp.Literal) -> bool:
        """A person's repair holds their whole name, though only a part of it may have been typed and compared."""
        parts = [each for each in self._literals if each.is_string and f" {each.name} " in f" {repair.value} "]
        one_part = parts == [literal] and len(repair.mention.split()) == len(literal.name.split())
        return repair.value == literal.name or one_part

    def _as_typed(self, literal: exp.Literal) -> list[str]:
        """The question's word for a number, unless it is another number that only happens to be equal."""
        tokens = ["", *TOKEN.findall(self.ask), ""]
        places = [at for at, token in enumerate(tokens) if token and number_in(token) == number_in(literal.name)]
        if len(places) != 1 or number_in(literal.name) is None or self._has_companion(literal):
            return []
        before, typed, after = tokens[places[0] - 1 : places[0] + 2]
        own = {singular(word) for word in self._column_words(literal)}
        if isinstance(literal.parent, exp.EQ) and len(literal.name) < 3:
            # A flag or a code, such as `status = 3`.
            return [typed] if own.intersection(singular(word.lower()) for word in (before, after)) else []
        if typed.lower() == "one" and isinstance(literal.parent, exp.Limit):
            return []
        return [] if singular(after.lower()) in _UNITS - own else [typed]

    def _has_companion(self, literal: exp.Literal) -> bool:
        """Whether the same thing is compared with a number that is not in the question, as at a band's other end."""
        asked = set(map(number_in, TOKEN.findall(self.ask)))
        return any(
            isinstance(other.parent, _COMPARISONS)
            and literal.parent is not None
            and other.parent.this == literal.parent.this
            and number_in(other.name) not in asked
            for other in self.fixed
        )

    def _is_repeated(self, literal: exp.Literal) -> bool:
        """Whether the value also stands in another literal, such as '-3 months', or in a column's alias."""
        within = re.compile(rf"(?i)(?<![^\W_]){re.escape(literal.name)}(?![^\W_])")
        others = (other for other in self._literals if other is not literal and not _DAY.match(other.name))
        return any(within.search(other.name) for other in others) or self._is_in_a_name(literal.name)

    def _is_in_a_name(self, text: str) -> bool:
        aliases = (alias.alias for alias in self._query.find_all(exp.Alias) if alias.alias != alias.this.name)
        return any(set(words(text)) <= set(words(re.sub(r"\d+", r"_\g<0>_", alias))) for alias in aliases)

    def _is_about_time(self, literal: exp.Literal) -> bool:
        return bool({"year", "yr", "date", "at", "time"}.intersection(self._column_words(literal)))

    def _column_words(self, literal: exp.Literal) -> list[str]:
        column = literal.parent.find(exp.Column) if literal.parent else None
        return words((self._query.source(column) or column).name) if column else []

    def _blank(self, blank: str, kind: ParameterType, spellings: list[str]) -> bool:
        alternatives = "|".join(map(re.escape, spellings))
        pattern = re.compile(rf"(?i)(?<![\w{{])(?<!\w[-/.,&])(?:{alternatives})(?![\w}}]|[-/.,&]\w)")
        if len(pattern.findall(self.ask)) != 1:
            return False
        self.ask, self._says = (pattern.sub(f"{{{blank}}}", text) for text in (self.ask, self._says))
        self._types[blank] = kind
        return True
