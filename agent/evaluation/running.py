"""Puts a question set to the agent, as a person in a thread would."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from agent.core.answer import Answer
from agent.core.errors import BadQuery, QueryTimeout, Refused, SetupError, Unavailable
from agent.core.files import digest
from agent.core.progress import Progress
from agent.core.question import SHOWN_ROWS, Asker, Question, Turn
from agent.evaluation.cases import Case
from agent.evaluation.references import reference_for
from agent.evaluation.results import Journal, Result
from agent.evaluation.scoring import Reference, difference
from agent.service.agent import Agent

_MAX_LISTED = 10


def check_references(agent: Agent, cases: Sequence[Case], asker: Asker, progress: Progress) -> None:
    """Runs every reference query, so that a mistake in the file is found before any model is paid."""
    problems = []
    for done, case in enumerate(cases):
        progress("Running the reference SQL", done, len(cases))
        try:
            list(_references(agent, case, asker))
        except (BadQuery, Refused, QueryTimeout) as error:
            problems.append(f"  line {case.line}: {error}")
    if problems:
        more = [f"  and {len(problems) - _MAX_LISTED} more"] if len(problems) > _MAX_LISTED else []
        raise SetupError("\n".join(["Some reference SQL does not run. Correct it:", *problems[:_MAX_LISTED], *more]))


def _references(agent: Agent, case: Case, asker: Asker) -> Iterator[Reference]:
    name = next((name for name in agent.databases if name.casefold() == case.database.casefold()), "")
    if case.database and not name and len(agent.databases) > 1:
        raise BadQuery(f"There is no database called {case.database}. Settings have: {', '.join(agent.databases)}.")
    for turn in case.turns:
        query = agent.databases.check(turn.sql, agent.rights(asker), {}, name)
        yield reference_for(query, agent.databases[query.database])


def keys_of(cases: Sequence[Case]) -> list[str]:
    """By content, so that progress outlasts an edit to the file. A case that is repeated is asked each time."""
    seen: Counter[str] = Counter()
    keys = []
    for case in cases:
        content = case.model_dump_json(exclude={"line"})
        seen[content] += 1
        keys.append(digest(content, seen[content]))
    return keys


def evaluate(
    agent: Agent, cases: Sequence[Case], asker: Asker, journal: Journal, report: Callable[[Sequence[Result]], None]
) -> list[Result]:
    """`report` is given all the results so far, after each case."""
    results: list[Result] = []
    for key, case in zip(keys_of(cases), cases, strict=True):
        if key not in journal.done:
            journal.add(key, run_case(agent, case, asker))
        results += [result.model_copy(update={"line": case.line}) for result in journal.done[key]]
        report(results)
    return results


def run_case(agent: Agent, case: Case, asker: Asker) -> list[Result]:
    """A later turn follows the agent's own earlier answers, right or wrong."""
    history: tuple[Turn, ...] = ()
    results = []
    for number, (turn, reference) in enumerate(zip(case.turns, _references(agent, case, asker), strict=True), 1):
        started = time.monotonic()
        answer = agent.answer(Question(text=turn.question, asker=asker, history=history))
        seconds = time.monotonic() - started
        # An outage or a rejected key says nothing about accuracy. Running out of time does.
        unasked = answer.status == "failed" and not answer.calls
        if (answer.retryable or unasked) and seconds < agent.settings.budget.seconds:
            raise (Unavailable if answer.retryable else SetupError)(answer.text)
        history += (Turn(asker=asker, text=turn.question, answer=answer.head(SHOWN_ROWS)),)
        results.append(
            Result(
                line=case.line,
                turn=number,
                question=turn.question,
                problem=_problem(answer, reference),
                sql="; ".join(part.query.readable_sql for part in answer.parts if part.query),
                reference_sql=reference.sql,
                empty_reference=not reference.rows,
                model_calls=len(answer.calls),
                input_tokens=answer.input_tokens,
                output_tokens=answer.tokens - answer.input_tokens,
                seconds=round(seconds, 3),
            )
        )
    return results


def _problem(answer: Answer, reference: Reference) -> str:
    if answer.status != "answered":
        return f"{'asked back' if answer.status == 'clarify' else answer.status}: {answer.text}"
    differences = [difference(reference, part.table.rows) for part in answer.parts if part.table]
    if not differences:
        return f"no query: {answer.text}"
    return differences[0] if all(differences) else ""
