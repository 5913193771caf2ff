"""What decides who else may read a question and its SQL."""

from collections.abc import Sequence

from agent.core.answer import Answer, Draft
from agent.core.values import Value


class Basis(Value):
    rights: str
    """A digest of those that it was answered under."""
    queries: tuple[Draft, ...] = ()
    """All that ran for it, and those before it in its thread, whose results it may name."""
    restricted: bool = False
    """It rests on something other than a query that not everyone may read."""
    words: str = ""
    """What a model wrote and no guard has passed, which may name a hidden table or column."""

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Basis":
        """Of the last of these answers, which followed the others."""
        last = answers[-1]
        ran = {part.query.sql: part.query for answer in answers for part in answer.results if part.query}
        unrun = (query.sql for query in last.queries if query.sql not in ran)
        return cls(
            rights=last.rights,
            queries=tuple(Draft(sql=one.sql, database=one.database, parameters=one.parameters) for one in ran.values()),
            restricted=any(part.restricted for answer in answers for part in answer.parts),
            words="\n".join((*unrun, *(f"{lesson.sentence} {lesson.question}" for lesson in last.lessons))),
        )
