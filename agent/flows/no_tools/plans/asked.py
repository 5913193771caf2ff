"""What code can find in a question by itself: stored values, numbers, periods, and the words that are left."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from agent.core.caching import cached_property
from agent.database.schema import ColumnId, Table
from agent.entities.outcomes import Mention
from agent.flows.context import RunContext
from agent.flows.hints import is_withheld
from agent.flows.no_tools.intents import without_chart
from agent.flows.no_tools.plans.loose import LooseWords, loose_words
from agent.flows.no_tools.plans.numbers import Number, blanked, numbers_in, without_amounts
from agent.flows.no_tools.plans.periods import Times, times_in
from agent.flows.no_tools.plans.vocabulary import (
    BY_DATE,
    COMPARING,
    COUNTING,
    EACH,
    GRAIN_WORDS,
    NEGATIONS,
    SPLITTING,
    SUPERLATIVES,
    UNITS,
    or_alike,
    stems_of,
)
from agent.flows.no_tools.pointers import UNDER, as_typed_or_stored
from agent.flows.retrieving import Context
from agent.metrics.metric import Metric
from agent.text.inflection import singular
from agent.text.stop_words import ASKING_WORDS, FUNCTION_WORDS

_SOUGHT = re.compile(r"(?i)\b(?:mention|contain)(?:s|ed|ing)? (?:the (?:word|phrase) )?['\"“‘]?(\w+(?: \w+)*)")
_LEADS = re.compile(r"(?i) (?:manage|supervise)s?\b|['’]s (?:team|(?:direct )?reports)\b")
_MAX_WORDS = 40
_LIKELY = 0.8
_AS_GOOD = 0.1


class Value(NamedTuple):
    """A stored value that the question names."""

    typed: str
    places: dict[tuple[ColumnId, ...], str]
    """By the columns that hold it, what to compare them with."""
    is_a_name: bool
    """It cannot be an ordinary word, as "sales" and "support" can."""
    is_above: bool
    """The question is about those who report to it."""
    is_counted: bool = False
    """It follows "how many"."""


@dataclass(frozen=True)
class Asked:
    words: Sequence[str]
    """In lower case, without those of its periods, values and numbers."""
    values: Sequence[Value]
    numbers: Sequence[Number]
    sought: str
    """What a text is to contain."""
    times: Times
    of_tables: frozenset[str]
    """The stems in the names of the tables that it may be about."""
    of_schema: frozenset[str]
    """And in those of their columns."""
    loose: LooseWords

    def says(self, words: Collection[str]) -> bool:
        return any(word in words for word in self.words)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(stems_of(" ".join(self.words)))

    @cached_property
    def meant(self) -> frozenset[str]:
        """With the other words for them."""
        return frozenset(or_alike(self.stems).union(*map(stems_of, chain(*self.loose.near.values()))))

    @property
    def negates(self) -> bool:
        return self.says(NEGATIONS)

    @property
    def lacks(self) -> bool:
        """Whether its negation is that of a table, as in "no orders", and not of a value."""
        pairs = pairwise(self.words)
        return "never" in self.words or any(word == "no" and stems_of(then) & self.of_tables for word, then in pairs)

    @property
    def compares(self) -> bool:
        return self.says(COMPARING)

    @cached_property
    def ranking_words(self) -> list[str]:
        """Those that may ask for the first rows of some order."""
        return [
            word
            for word in self.words
            if word in (*SUPERLATIVES, "first", "last") or (word.endswith("est") and stems_of(word) - self.of_schema)
        ]

    @property
    def ranks_by_date(self) -> bool:
        return self.says(BY_DATE) or self.ranking_words in (["first"], ["last"])

    @property
    def is_of_each(self) -> bool:
        """Whether it wants an answer for each group, as in "the best seller of each month"."""
        groups = self.of_schema.union(GRAIN_WORDS)
        return any(word in EACH and or_alike(stems_of(then)) & groups for word, then in pairwise(self.words))

    @property
    def only_sorts(self) -> bool:
        """All rows are wanted, as in "highest first"."""
        return any(word in SUPERLATIVES and then in ("first", "to") for word, then in pairwise(self.words))

    @cached_property
    def counted(self) -> frozenset[str]:
        """The table whose rows it counts: "orders" in "how many late orders", and in "the most orders"."""
        for at, word in enumerate(self.words):
            if word in (*COUNTING, "most", "fewest"):
                following = [each for each in self.words[at + 1 : at + 5] if each not in ("of", "our", "the")]
                nouns = [*takewhile(lambda each: each not in FUNCTION_WORDS, following[: 3 if word in COUNTING else 1])]
                if noun := next((each for each in nouns if singular(each) != each), None):
                    return self.of_tables & or_alike(stems_of(noun) - UNITS)
                if nouns and word == "many":
                    return self.of_tables & or_alike(stems_of(nouns[0]))
        return frozenset()

    @cached_property
    def head(self) -> str:
        """Its first word that names a table or a column. That is what it asks for, unless it asks for a figure."""
        named = (word for word in self.words if or_alike(stems_of(word)) & self.of_schema)
        return next(named, "")

    @cached_property
    def split_by(self) -> frozenset[str]:
        """The stems that follow a word such as "per"."""
        found: set[str] = set()
        for at in (at for at, word in enumerate(self.words) if word in SPLITTING):
            following = (each for each in self.words[at + 1 :] if each not in (*SPLITTING, "of", "our", "the", "and"))
            found |= stems_of(" ".join(takewhile(lambda each: each not in FUNCTION_WORDS, following)))
        return frozenset(or_alike(found))


def asked_in(ctx: RunContext, context: Context, tables: Sequence[Table], metrics: Sequence[Metric]) -> Asked | None:
    """None if it has dates, numbers or names that no plan can use."""
    text = context.text
    if (times := times_in(without_amounts(text), ctx.calendar)) is None:
        return None
    rest = "".join(own if left == "\0" else left for own, left in zip(text, times.rest, strict=True))
    sought = ""
    if found := _SOUGHT.search(rest):
        sought = " ".join(takewhile(lambda word: word.lower() not in FUNCTION_WORDS, found[1].split()))
        rest = blanked(rest, found.start(), found.start(1) + len(sought)) if sought else rest
    of_tables = frozenset(term for table in tables for term in stems_of(table.id.name))
    of_schema = of_tables.union(*(stems_of(column.name) for table in tables for column in table.columns))
    values = []
    for mention in sorted(context.linking.mentions, key=lambda each: each.start):
        typed, is_spelled = stems_of(mention.text), mention.text.casefold() == mention.candidates[0].value.casefold()
        # "Product" is also a ticket's topic, and "opened" is near its status.
        is_a_word = bool(typed) and (typed <= of_tables or (typed <= of_schema and not is_spelled))
        if rest[mention.start : mention.end].strip() and not is_a_word and (value := _value(ctx, text, mention)):
            values.append(value)
            rest = blanked(rest, mention.start, mention.end)
    for word in re.finditer(r"\b[a-z]+s\b", rest):
        if word[0] not in FUNCTION_WORDS and not stems_of(word[0]) & of_schema and (value := _plural(ctx, word[0])):
            values.append(value)
            rest = blanked(rest, *word.span())
    numbers, rest = numbers_in(without_chart(rest))
    words = re.findall(r"\w\w+|\d", rest.lower())
    if len(words) > _MAX_WORDS or any(map(str.isdigit, words)) or ("than" in words and not times.pair):
        return None
    loose = loose_words(ctx, text, words, tables, metrics)
    # It is a name that is not stored, such as that of a country without customers.
    if any(word.lower() in loose.unknown for word in re.findall(r"(?<=[\w,] )[A-Z]\w+", text)):
        return None
    return Asked(words, values, numbers, sought, times, of_tables, of_schema, loose)


def _value(ctx: RunContext, text: str, mention: Mention) -> Value | None:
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
    before, after = text[: mention.start], text[mention.end :]
    is_above = bool(UNDER.search(before) or _LEADS.match(after))
    return Value(mention.text, dict(reversed(places.items())), is_a_name, is_above, before.lower().endswith("many "))


def _plural(ctx: RunContext, word: str) -> Value | None:
    """The search for names passes over "accountants", as it does over other ordinary words."""
    one = singular(word)
    if one == word or one in ASKING_WORDS:
        return None
    mentions = ctx.resources.names.link(one.capitalize(), ctx.rights).mentions
    stored = [each for mention in mentions for each in mention.candidates if each.value.casefold() == one]
    places = {each.columns: each.value for each in stored if not is_withheld(ctx, each.columns)}
    return Value(word, places, is_a_name=False, is_above=False) if places else None
