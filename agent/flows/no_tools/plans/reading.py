"""A plan, with how it accounts for a question and how it is put to the model."""

from dataclasses import dataclass, replace

from agent.flows.no_tools.plans.conditions import Narrowing
from agent.flows.no_tools.plans.fields import Field
from agent.flows.no_tools.plans.plan import Plan
from agent.flows.no_tools.plans.subjects import Subject


@dataclass(frozen=True)
class Reading:
    plan: Plan
    subject: Subject
    narrowing: Narrowing
    gets: str
    """In the words that the model chooses among, such as "product with the highest revenue"."""
    words: frozenset[str]
    """The stems that it accounts for, those of its subject and its conditions aside."""
    guesses: int = 0
    """How many other things it uses that the question does not name."""
    groups: tuple[Field, ...] = ()
    follows_up: bool = False
    within: Field | None = None
    """The one of its groups in each of which the other is ranked."""

    @property
    def used(self) -> frozenset[str]:
        return self.words.union(self.subject.words, *(one.words for one in (*self.narrowing.fields, *self.groups)))

    @property
    def guessed(self) -> int:
        return self.subject.is_guess + self.guesses + sum(each.is_guess for each in self.narrowing.conditions)

    def settled(self) -> Plan:
        """With its groups. That may take a query, so it waits until the reading is chosen."""
        plan = self.plan
        by = (name for one in self.groups for name in one.grouping(plan.figure))
        within = self.within.grouping(plan.figure) if self.within else plan.within
        return replace(plan, by=(*plan.by, *by), within=within)
