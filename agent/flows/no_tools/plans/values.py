"""The stored values that a question names, and what the words around each make of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from agent.core.errors import SetupError, Unavailable
from agent.database.schema import ColumnId, Table
from agent.entities.outcomes import Mention
from agent.entities.ranking import MAX_CANDIDATES
from agent.flows.context import RunContext
from agent.flows.hints import is_withheld
from agent.flows.no_tools.plans.numbers import blanked
from agent.flows.no_tools.plans.vocabulary import EXCLUDING, NEGATIONS, OF_GRAMMAR, stems_of
from agent.flows.no_tools.pointers import UNDER, as_typed_or_stored
from agent.flows.retrieving import Context
from agent.text.inflection import singular
from agent.text.stop_words import ASKING_WORDS, FUNCTION_WORDS
from agent.text.terms import stem
from agent.text.words import words

_LEADS = re.compile(r"(?i) (?:manage|supervise)s?\b|['’]s (?:team|(?:direct )?reports)\b")
_EXCLUDING = re.compile(
    r"(?i)\b(?:(?:don['’]?t|do not|not|without) (?:count|includ)\w*|exclud\w+|ignor\w+|omit\w*|skip\w*"
    r"|leav\w+ out|except(?: for)?|(?:apart|aside) from|other than|net of)\b"
)
_INCLUDING = re.compile(r"(?i)(?:\bincl(?:uding|\.)|[.?!,] include) (?:(?:the|any|all) )?$")
_JOINED = re.compile(r"(?i)(?:,? (?:and|n?or)|,) (?:the )?")
_AWAITS_A_VERB = re.compile(r"(?i)\b(?:did|do|does)\b(?!.*\b(?:have|with|for|that)\b)")
_LIKELY = 0.8
_AS_GOOD = 0.1
_MAX_SEARCHES = 6


class Value(NamedTuple):
    typed: str
    start: int
    places: dict[tuple[ColumnId, ...], str]
    """By the columns that hold it, what to compare them with."""
    is_a_name: bool = False
    """It cannot be an ordinary word, as "sales" and "support" can."""
    is_kind: bool = False
    """It is the last word of several names, as "tent" is."""
    members: tuple[str, ...] = ()
    """Those names, unless they are too many to list."""
    is_above: bool = False
    """The question is about those who report to it."""
    is_counted: bool = False
    """It follows "how many"."""
    is_rate: bool = False
    """As in "cancellation rate"."""
    is_early: bool = False
    """No negation comes before it."""
    is_negated: bool = False
    """It is the first after a negation in its clause, or is listed with that one."""
    is_excluded: bool = False
    """That negation is a word such as "excluding"."""
    is_included: bool = False
    """As in "including returns", which is no filter."""

    @property
    def end(self) -> int:
        return self.start + len(self.typed)


def plainly_excluding(text: str) -> str:
    """With one word for each way to leave something out, so that "don't count" asks for no count."""
    return _EXCLUDING.sub(lambda said: EXCLUDING.ljust(len(said[0])), text)


def values_in(ctx: RunContext, context: Context, rest: str, tables: Sequence[Table]) -> tuple[list[Value], str]:
    """And `rest`, which is the question with blanks for what has been understood, without them."""
    of_tables = {term for table in tables for term in stems_of(table.id.name)}
    of_schema = of_tables.union(*(stems_of(column.name) for table in tables for column in table.columns))
    dated = (one for table in tables for one in table.columns if one.kind in ("date", "timestamp"))
    events = {term for column in dated for term in stems_of(column.name)}
    text, values = context.text, []
    for mention in context.linking.mentions:
        typed, is_spelled = stems_of(mention.text), mention.text.casefold() == mention.candidates[0].value.casefold()
        # "Product" is also a ticket's topic, and "opened" is near its status. So is "open" in "did they open".
        is_a_word = bool(typed) and (typed <= of_tables or (typed <= of_schema and not is_spelled))
        is_a_verb = bool(typed) and typed <= events and _is_a_verb(text[: mention.start])
        if not rest[mention.start : mention.end].strip() or is_a_word or is_a_verb:
            continue
        is_loose = not (is_spelled or mention.candidates[0].sure) and mention.text.isalpha()
        if value := (_kind(ctx, mention.text, mention.start) if is_loose else None) or _value(ctx, mention):
            values.append(value)
            rest = blanked(rest, mention.start, mention.end)
    for value in _other_forms(ctx, rest, tables, of_schema):
        values.append(value)
        rest = blanked(rest, value.start, value.end)
    usual = FUNCTION_WORDS | ASKING_WORDS | OF_GRAMMAR
    spare = [
        word
        for word in re.finditer(r"\b[A-Za-z]{3,}\b", rest)
        if usual.isdisjoint((word[0].lower(), singular(word[0].lower()))) and not stems_of(word[0]) & of_schema
    ]
    for word in spare[:_MAX_SEARCHES]:
        if value := _kind(ctx, word[0], word.start()):
            values.append(value)
            rest = blanked(rest, *word.span())
    return list(_placed(sorted(values, key=lambda each: each.start), text, rest)), rest


def _other_forms(ctx: RunContext, rest: str, tables: Sequence[Table], of_schema: set[str]) -> Iterator[Value]:
    """Of a small column's values: "cancellations" for cancelled, and "HR" for Human Resources."""
    forms: dict[str, dict[tuple[ColumnId, ...], str]] = defaultdict(dict)
    for place in (ColumnId(table.id, one.name) for table in tables for one in table.columns if one.kind == "text"):
        for stored in () if is_withheld(ctx, [place]) else ctx.resources.retriever.values(place, ctx.rights):
            parts = [part for part in words(stored) if part not in FUNCTION_WORDS]
            if parts[1:]:
                forms["".join(part[0] for part in parts).upper()].setdefault((place,), stored)
            elif parts and parts[0].endswith("ed"):
                forms[stem(parts[0])].setdefault((place,), stored)
    for word in re.finditer(r"(?<!\bto )\b[A-Za-z]{2,}\b", rest):
        is_an_order = not word.start() and word[0].lower() in ASKING_WORDS
        places = forms.get(word[0] if word[0].isupper() else stem(word[0].lower()))
        if places and not is_an_order and stems_of(word[0]) - of_schema:
            yield Value(word[0], word.start(), places)


def _is_a_verb(before: str) -> bool:
    """Whether the next word is the one that "did" and its subject lead up to."""
    found = _AWAITS_A_VERB.search(before)
    subject = before[found.end() :].lower().split() if found else []
    return bool(subject) and subject[-1] not in ("the", "our", "any", "all", "still")


def _placed(values: Sequence[Value], text: str, rest: str) -> Iterator[Value]:
    last: Value | None = None
    for value in values:
        before, since = text[: value.start], last.end if last else 0
        clause = re.split(r"[.?!;,]", rest[since : value.start])[-1]
        if last and _JOINED.fullmatch(before[since:]):
            negated, excluded, included = last.is_negated, last.is_excluded, last.is_included
        else:
            said = re.findall(r"\w+", clause.lower())
            negated, excluded = not NEGATIONS.isdisjoint(said), EXCLUDING in said
            included = bool(_INCLUDING.search(plainly_excluding(before)))
        last = value._replace(
            is_above=bool(UNDER.search(before) or _LEADS.match(text[value.end :])),
            is_counted=before.lower().endswith("many "),
            is_rate=text[value.end :].lower().startswith(" rate"),
            is_early=NEGATIONS.isdisjoint(re.findall(r"\w+", rest[: value.start].lower())),
            is_negated=negated,
            is_excluded=excluded,
            is_included=included,
        )
        yield last


def _value(ctx: RunContext, mention: Mention) -> Value | None:
    """A doubtful name goes in as typed, so that repair decides about it and shows what it did."""
    best, written = mention.candidates[0], ctx.gate.unmask(as_typed_or_stored(ctx, mention))
    is_ordinary = all(word in ASKING_WORDS for word in mention.text.lower().split())
    is_spelled = mention.text.casefold() == best.value.casefold()
    if not (written or is_spelled or (best.score >= _LIKELY and not is_ordinary)):
        return None
    places = {
        each.columns: (written if each.value == best.value else "") or mention.text
        for each in reversed(mention.candidates)
        if each.score >= best.score - _AS_GOOD
    }
    is_a_name = best.sure and mention.start > 0 and mention.text[0].isupper()
    return Value(mention.text, mention.start, dict(reversed(places.items())), is_a_name)


def _kind(ctx: RunContext, word: str, start: int) -> Value | None:
    """The names that end in an ordinary word, such as "tents" or "accountants". Linking passes over those."""
    one = singular(word.lower())
    with suppress(SetupError, Unavailable):
        found = ctx.resources.names.search(one, ctx.rights)
        spelled = [(each, [singular(part.lower()) for part in words(each.value)]) for each in found]
        ending = [each for each, parts in spelled if parts[-1:] == [one] and not is_withheld(ctx, each.columns)]
        things = [each for each in ending if not _is_a_person(ctx, each.columns)]
        if not things:
            return None
        place = things[0].columns
        members = tuple(each.value for each in things if each.columns == place)
        is_whole = len(found) < MAX_CANDIDATES or any(one not in parts for _, parts in spelled)
        if singular(members[0].lower()) == one or (is_whole and not members[1:]):
            return Value(word, start, {place: members[0]})
        return Value(word, start, {place: one}, is_kind=True, members=members if is_whole else ())
    return None


def _is_a_person(ctx: RunContext, columns: Sequence[ColumnId]) -> bool:
    return columns[0].name in ctx.resources.names.person_columns(columns[0].table)
