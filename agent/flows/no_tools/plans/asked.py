"""What code can find in a question by itself: stored values, numbers, periods, and the words that are left."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile
from typing import Literal

from agent.core.caching import cached_property
from agent.database.schema import Table
from agent.flows.context import RunContext
from agent.flows.no_tools.intents import without_chart
from agent.flows.no_tools.plans.loose import LooseWords, loose_words
from agent.flows.no_tools.plans.numbers import Number, blanked, numbers_in, without_amounts
from agent.flows.no_tools.plans.periods import Times, times_in
from agent.flows.no_tools.plans.values import Value, plainly_excluding, values_in
from agent.flows.no_tools.plans.vocabulary import (
    BUYING,
    BY_DATE,
    CHANGES,
    COMPARING,
    COUNTING,
    EACH,
    EXCLUDING,
    GRAIN_WORDS,
    NEGATIONS,
    SPLITTING,
    SUPERLATIVES,
    UNITS,
    or_alike,
    stems_of,
)
from agent.flows.retrieving import Context
from agent.metrics.metric import Metric
from agent.text.inflection import singular
from agent.text.stop_words import FUNCTION_WORDS

_SOUGHT = re.compile(r"(?i)\b(?:mention|contain)(?:s|ed|ing)? (?:the (?:word|phrase) )?['\"“‘]?(\w+(?: \w+)*)")
_AVERAGE = re.compile(
    r"(?i)\b(?:(?P<over>(?:more|higher|greater) than|above)|(?:less|lower) than|below)[ -]"
    r"(?:the |our |their |its )?(?:own |overall |company )?(?P<group>\w+(?:['’]s)? )?average\b"
    r"(?=(?P<theirs>(?: \w+){1,2} (?:their|its)\b)?)"
)
_MAX_WORDS = 40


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
    of_people: frozenset[str]
    """The stems of those tables whose rows are people."""
    from_average: Literal["", "above", "below"] = ""
    """The side of an average on which its rows lie."""
    is_average_of_group: bool = False
    """That average is said to be of each row's own group. A group that is named elsewhere may mean anything."""

    def says(self, words: Collection[str]) -> bool:
        return any(word in words for word in self.words)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(stems_of(" ".join(self.words)))

    @cached_property
    def meant(self) -> frozenset[str]:
        """With the other words for them."""
        people = self.of_people if "people" in self.words else ()
        orders = stems_of("order") & self.of_tables if self.stems & BUYING else ()
        return frozenset(or_alike(self.stems).union(people, orders, *map(stems_of, chain(*self.loose.near.values()))))

    @property
    def negates(self) -> bool:
        return self.says(NEGATIONS)

    @property
    def only_excludes(self) -> bool:
        return not self.says(NEGATIONS - {EXCLUDING})

    @property
    def lacks(self) -> bool:
        """Whether its negation is that of a table, as in "no orders", and not of a value."""
        pairs = pairwise(self.words)
        return "never" in self.words or any(word == "no" and stems_of(then) & self.of_tables for word, then in pairs)

    @property
    def compares(self) -> bool:
        return self.says(COMPARING)

    @property
    def says_change(self) -> bool:
        return bool(self.stems & CHANGES - self.of_schema)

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
        return bool(self.of_each)

    @cached_property
    def of_each(self) -> frozenset[str]:
        """The stems of those groups."""
        groups = self.of_schema.union(GRAIN_WORDS)
        following = (or_alike(stems_of(then)) for word, then in pairwise(self.words) if word in EACH)
        return frozenset(chain.from_iterable(each for each in following if each & groups))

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
                if "people" in nouns and self.of_people:
                    return self.of_people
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
    values, rest = values_in(ctx, context, plainly_excluding(rest), tables)
    side: Literal["", "above", "below"] = ""
    if found := _AVERAGE.search(rest):
        side = "above" if found["over"] else "below"
        rest = f"{rest[: found.start()]} {found['group'] or ''}{rest[found.end() :]}"
    numbers, rest = numbers_in(without_chart(rest))
    words = re.findall(r"\w\w+|\d", re.sub(r"['’](?:re|ve|ll)\b", "", rest.lower()))
    if len(words) > _MAX_WORDS or any(map(str.isdigit, words)) or ("than" in words and not times.pair):
        return None
    loose = loose_words(ctx, text, words, tables, metrics)
    # It is a name that is not stored, such as that of a country without customers.
    if any(word.lower() in loose.unknown for word in re.findall(r"(?<=[\w,] )[A-Z]\w+", text)):
        return None
    people = (table.id for table in tables if ctx.resources.names.person_columns(table.id))
    of_people = frozenset(term for table in people for term in stems_of(table.name))
    is_of_group = bool(found and (found["group"] or found["theirs"]))
    return Asked(words, values, numbers, sought, times, of_tables, of_schema, loose, of_people, side, is_of_group)
