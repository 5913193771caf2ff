"""Finds the job that kills processes, among the many that die with it.

A job's `deaths` counts every process that died under it, and decides the company of its next try: at first any, then
a few other suspects, then none. So a bystander is clear after two deaths, and only later ones are held against a job.
This takes nothing but the count, and so holds when a whole worker dies and nobody is left to say what ran where.
"""

from enum import IntEnum

from workers.queue.claim import Claim
from workers.queue.state import JobState
from workers.store import metrics

MAX_DEATHS = 3
"""A job that this many processes died under, with no other job in them, is taken to be what killed them."""


class Company(IntEnum):
    """By the number of deaths that lead to it."""

    ANY = 0
    SUSPECTS = 1
    NONE = 2


def company_for(job: JobState) -> Company:
    return Company(min(_suspicion(job), Company.NONE))


def blamed(job: JobState) -> int:
    """How many of its deaths are held against the job."""
    return max(0, _suspicion(job) - Company.NONE)


def count_death(claim: Claim, *, own: bool) -> None:
    """`own` if no other job can have been the cause, which is held against this one at once.

    That has a field of its own, since a worker of the first release gives a job up when `deaths` reaches three.
    """
    if own and (skipped := Company.NONE - company_for(claim.state)):
        claim.state.died_alone.save(skipped)
    claim.save("deaths", str(claim.state.deaths + 1), lambda client: metrics.count(client, "takeovers"))


def _suspicion(job: JobState) -> int:
    return job.deaths + (job.died_alone.get() or 0)
