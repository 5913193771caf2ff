"""Whether a figure, in some shape, is the kind of answer that a question's own words call for."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from sqlglot import exp

from agent.flows.no_tools.plans.asked import Asked
from agent.flows.no_tools.plans.fields import Field
from agent.flows.no_tools.plans.plan import COMPARISONS, Plan
from agent.flows.no_tools.plans.reading import Reading
from agent.flows.no_tools.plans.vocabulary import (
    AVERAGES,
    COUNTING,
    SPLITTING,
    SUMS,
    SUPERLATIVES,
    WORTH,
    or_alike,
    stems_of,
)
from agent.text.inflection import singular

_SETTING_APART = ("more", "less", "fewer", "than")


def asks_for_group(asked: Asked, reading: Reading) -> bool:
    """Whether the question asks for its first group, as in "which product" and "who"."""
    head, field = asked.head, reading.groups[0]
    if not field.called & asked.meant:
        return asked.says(("who",))
    is_pointed_at = any(pair in (("which", head), ("what", head)) for pair in pairwise(asked.words))
    if not is_pointed_at and stems_of(" ".join(takewhile(head.__ne__, asked.words))) & reading.subject.words - SUMS:
        return False  # "Revenue from French customers" asks for revenue.
    is_head = bool((field.called | field.of_owner) & or_alike(stems_of(head)))
    return is_head and (is_pointed_at or singular(head) != head) and not asked.says(COUNTING)


def suits(asked: Asked, reading: Reading) -> bool:
    plan, subject, groups = reading.plan, reading.subject, reading.groups
    ranks = bool(plan.limit) or plan.show in ("highest", "lowest")
    is_extreme = plan.figure.value().find(exp.Max, exp.Min) and not asked.says(("which", "who"))
    if _is_half_an_answer(asked, reading):
        return False
    if ranks and ((asked.ranks_by_date and not plan.by) or _ranks_one_row(asked, reading)):
        return False
    if ranks and asked.is_of_each and not (plan.within or reading.within or asked.stems & AVERAGES):
        return False  # The best of each group is more than one ranking.
    if not ranks and (reading.narrowing.limit or (asked.says(SUPERLATIVES) and not (is_extreme and groups))):
        return False
    if (plan.having and not (groups or plan.by)) or any(one.is_row and one.is_own for one in groups):
        return plan.summary == "average" and bool(groups) and not subject.counts
    counted = groups[0].called if plan.summary == "count" and groups else subject.counts
    if plan.summary == "count" and not (asked.says(COUNTING) and groups):
        return False
    if asked.counted and not asked.counted & counted:
        return False
    if asked.says(("many",)) and plan.summary != "count" and not _is_a_quantity(plan):
        return False
    if not asked.counted and _is_no_amount(asked, reading):
        return False
    if plan.summary == "count":
        is_fixed = groups[0].called & asked.split_by or groups[0] in reading.narrowing.fields
        return not is_fixed and bool(plan.having or subject.counts)
    if asked.compares and plan.show not in COMPARISONS and not (plan.by or groups):
        return False
    if not (ranks or plan.having or plan.summary):
        return _is_split_as_asked(asked, reading)
    return True


def _is_half_an_answer(asked: Asked, reading: Reading) -> bool:
    plan, subject, several = reading.plan, reading.subject, reading.narrowing.several
    row = subject.row if plan.figure.value().find(exp.Max, exp.Min) and not plan.figure.is_metric else None
    if row and row.called & asked.meant and not subject.only_describes(asked, row):
        return True  # "The dearest product" is not its price.
    if asked.says(("also",)) and not (plan.having or several or plan.figures[1:]):
        return True
    if plan.show in COMPARISONS:
        return False
    if asked.says_change and asked.times.has_two and not plan.by:
        return True  # Growth from one year to the next is no share of both.
    if asked.says(("than",)) and not several:
        return True
    if several and not plan.having and asked.says(_SETTING_APART) and several[0] not in reading.groups:
        return True
    if not plan.limit and any(
        word == "first" and stems_of(then) & asked.of_tables for word, then in pairwise(asked.words)
    ):
        return True  # A first order is not just any.
    # "The share of customers with a ticket" is not each one's share of tickets.
    unasked = (one for one in reading.groups if one.is_row and not (one.called & asked.split_by or one in several))
    return plan.show == "share" and any(unasked)


def _ranks_one_row(asked: Asked, reading: Reading) -> bool:
    """As "the largest order" does, which is not the most orders."""
    nouns = (then for word, then in pairwise(asked.words) if word in asked.ranking_words and singular(then) == then)
    is_of_rows = any(stems_of(each) & reading.subject.counts for each in nouns)
    return is_of_rows and not asked.says((*COUNTING, "most", "fewest", "least"))


def _is_no_amount(asked: Asked, reading: Reading) -> bool:
    """Whether an amount is asked for, as in "how much" and "how many Ridgeline Tents", and it gives something else."""
    subject, places = reading.subject, {place for value in asked.values if value.is_counted for place in value.places}
    may_count = asked.says_change or asked.compares or asked.times.has_two
    if asked.says(("much", "money")) and (subject.is_guess or (subject.counts and not may_count)):
        return bool(subject.counts) or (subject.figure.is_metric and subject.figure.format != "money")
    counts_things = any(one.is_row and (one.first.source,) in places for one in reading.narrowing.fields)
    return bool(subject.counts and (counts_things or asked.stems & WORTH))


def _is_a_quantity(plan: Plan) -> bool:
    return plan.summary == "average" or (plan.figure.format == "plain" and not plan.figure.value().find(exp.Avg))


def _is_split_as_asked(asked: Asked, reading: Reading) -> bool:
    """No row for each customer is wanted in "sold to customers in Canada", and no one figure in "which customers"."""
    groups: Sequence[Field] = reading.groups
    if not (groups or reading.plan.by):
        lists = asked.says(("list",)) and not asked.stems & SUMS
        is_one_figure = asked.says(COUNTING) or not (lists or asked.says(("which", "who", "when", "where", "names")))
        # "Pending orders" asks for them, and not for their number.
        is_dated = asked.times.has_any and reading.plan.figure.is_metric and not asked.numbers
        is_counted = asked.says((*COUNTING, "how")) or asked.stems & SUMS or is_dated or reading.follows_up
        is_misread = asked.split_by & reading.subject.counts or (reading.plan.show == "total" and not is_counted)
        return is_one_figure and not (reading.subject.counts and is_misread)
    return all(
        one in reading.narrowing.several
        or one.called & asked.split_by
        or (not one.is_row and asked.says(SPLITTING))
        or (one is groups[0] and asks_for_group(asked, reading))
        for one in groups
    )
