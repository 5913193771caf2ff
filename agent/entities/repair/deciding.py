"""Decides which of the values near a name it means, if any is certain."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from agent.entities.index import discovery
from agent.entities.index.sources import Source
from agent.entities.literals.filters import Target
from agent.entities.live import LiveTable
from agent.entities.matching import fragments, rules
from agent.entities.matching.rules import Nearness
from agent.entities.synonyms import Synonyms, holds_countries, is_country
from agent.text.keys import keys, twin
from agent.text.words import words as words_of

_MAX_LIKELY = 1_000
_TIE = 0.02
_WORTH_ASKING = 0.7
"""The score from which the nearest value is asked about, even if no rule about words makes it near."""


@dataclass(frozen=True)
class Resolution:
    typed: str
    kind: Literal["held", "widened", "repaired", "unclear", "absent", "unknown"]
    """`unknown` matches nothing and has no nearest values: a code, a pattern, or a name that was not looked up."""
    targets: Sequence[Target] = ()
    """What it is, or for `unclear` and `absent` the nearest values."""
    score: float = 1
    source: Source | None = field(default=None, compare=False)
    likely: Sequence[Target] = ()
    """Those of the nearest values that are near enough to ask about."""
    is_tied: bool = False
    """None of the likely ones is nearer than the others."""
    exact: bool = False
    """Its spelling was insisted on."""
    left_out: Sequence[str] = ()
    """Its other spellings, where the query has room for only one."""

    @property
    def is_found(self) -> bool:
        return self.kind in ("held", "widened", "repaired")


def decide(typed: str, scores: dict[Target, float], source: Source, synonyms: Synonyms, exact: bool) -> Resolution:
    targets, words = list(scores), keys(typed)
    texts = [target.text for target in targets[:15]]
    named = [text for text in texts if synonyms.means(words, text, source)]
    if exact or (discovery.is_code(source) and not named):
        return Resolution(typed, "absent", targets, source=source)
    if meant := set(map(twin, named or _settled(typed, texts, source))):
        chosen = [target for target in targets if twin(target.text) in meant]
        return Resolution(typed, "repaired", chosen, scores[chosen[0]], source)
    return _in_doubt(typed, scores, source)


def _in_doubt(typed: str, scores: dict[Target, float], source: Source) -> Resolution:
    targets, words = list(scores), set(keys(typed))
    near = [target for target in targets if _may_mean(typed, target.text, source.person)]
    # Beside values that hold the very words that were typed, one that only resembles them is not likely.
    holding = [target for target in near if words < set(keys(target.text))]
    likely = (
        holding
        or near
        or [target for target in targets if rules.nearness(typed, target.text, person=source.person) < Nearness.FAR]
        or [target for target in targets if scores[target] >= max(_WORTH_ASKING, scores[targets[0]] - _TIE)]
    )
    rivals = [target for target in targets if not near or target in near or scores[target] > scores[near[0]] - 0.1]
    is_tied = bool(holding) or all(scores[target] >= scores[likely[0]] - _TIE for target in likely)
    nearest = list(dict.fromkeys([*likely, *rivals]))
    return Resolution(typed, "unclear" if near else "absent", nearest, source=source, likely=likely, is_tied=is_tied)


def _may_mean(typed: str, value: str, person: bool) -> bool:
    is_slip = rules.nearness(typed, value, person=person) <= Nearness.SLIP
    return is_slip or fragments.is_part(keys(typed), keys(value), person=person)


def with_all_likely(name: Resolution, column: str, person: bool, live: LiveTable) -> Resolution:
    """The index gives only its best few. The table has the rest, which a count and "All of them" need."""
    shared = set.intersection(*(set(keys(target.text)) for target in name.likely))
    if not shared:
        return name

    def is_as_near(value: str) -> bool:
        if name.kind == "unclear":
            return _may_mean(name.typed, value, person)
        return rules.nearness(name.typed, value, person=person) < Nearness.FAR

    quoted, literal = live.database.quote(column), live.database.literal
    condition = " AND ".join(f"LOWER({quoted}) LIKE {literal(f'%{word}%')}" for word in sorted(shared))
    more = [
        Target((column,), parts)
        for parts in live.texts([column], condition, rows=5 * _MAX_LIKELY)
        if shared <= set(keys(parts[0])) and is_as_near(parts[0])
    ]
    likely = list(dict.fromkeys([*name.likely, *more]))[:_MAX_LIKELY]
    return replace(name, targets=list(dict.fromkeys([*likely, *name.targets])), likely=likely)


def _settled(typed: str, texts: Sequence[str], source: Source) -> list[str]:
    """What the rules make of it, given what is known of the column."""
    words = keys(typed)
    if holds_countries(source) and is_country(words):
        texts = [text for text in texts if rules.nearness(typed, text, person=False) < Nearness.SLIP]
    countries = [text for text in texts if holds_countries(source) and is_country(keys(text))]
    if meant := rules.settle(typed, texts, people=texts if source.person else (), countries=countries):
        return [meant]
    # "Sales department" is the department Sales, but Carson City is not Carson.
    kinds = {word.removesuffix("s") for word in words_of(f"{source.table.name} {source.columns[0]}")} - {"city", "town"}
    return [text for text in texts if words[-1] in kinds and not source.person and keys(text) == words[:-1]][:1]
