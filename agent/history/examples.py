"""Finds the past queries that bear on a question, by the words that they share with it."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from agent.history.learned import Example, Name
from agent.text.terms import alike, question_terms, terms

_SYNTAX = frozenset(
    terms(
        "select from where join left right inner outer full cross on using group by having limit as and or not null "
        "is in case when then else end distinct with union all asc desc cast coalesce nullif true false over partition "
        "round trunc extract interval between like ilike exists count sum fct dim stg id"
    )
)
_ANY_QUESTION = frozenset(
    terms(
        "total number count many much top most best highest lowest last next current previous day week month quarter "
        "year daily weekly monthly quarterly yearly today yesterday date time per each list show ago far january "
        "february march april may june july august september october november december"
    )
)
_LEAST_COVERED = 0.6
_NEAR_BEST = 0.8


class ExampleIndex:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self._titles = [_telling(terms(one.title)) for one in examples]
        self._words = [
            title | _telling(terms(one.sql.replace("ORDER BY", "").replace("order by", ""))) - _SYNTAX
            for one, title in zip(examples, self._titles, strict=True)
        ]
        self._having: dict[str, list[int]] = defaultdict(list)
        for at, found in enumerate(self._words):
            for term in found:
                self._having[term].append(at)

    def search(self, text: str, tables: Collection[Name]) -> Iterator[Example]:
        """The best first. Each has most of what the question says, and reads one of these tables."""
        asked = _telling(question_terms(text))
        covered: Counter[int] = Counter()
        weights: dict[int, float] = defaultdict(float)
        whole = 0.0
        for term in asked:
            exact = set(self._having.get(term, ()))
            having = exact or {at for form in alike(term) for at in self._having.get(form, ())}
            # A word that no query has may be a name, or a manner of speaking, and counts for less than a rare one.
            weight = 1 + math.log(len(self._examples) / len(having)) / 2 if having else 1
            whole += weight
            for at in having:
                weights[at] += weight if exact else 0.7 * weight
                covered[at] += 1
        scores = {
            at: weight / whole + 0.3 * self._fit(at, asked)
            for at, weight in weights.items()
            if weight >= _LEAST_COVERED * whole
            and (covered[at] > 1 or (self._titles[at] and self._titles[at] <= asked))
            and not set(tables).isdisjoint(self._examples[at].tables)
        }
        least = _NEAR_BEST * max(scores.values(), default=0)
        ranked = sorted((at for at in scores if scores[at] >= least), key=lambda at: (-scores[at], at))
        return (self._examples[at] for at in ranked)

    def _fit(self, at: int, asked: set[str]) -> float:
        """How little else the example is about."""
        return max(len(asked & own) / len(own) if own else 0 for own in (self._titles[at], self._words[at]))


def _telling(found: Collection[str]) -> set[str]:
    return {term for term in found if term not in _ANY_QUESTION and not term.isdigit()}
