"""What workers need from the agent. Importing this loads none of it."""

import threading
from collections.abc import Collection
from typing import TYPE_CHECKING, Protocol

from agent.config.knowledge import SavedQuery
from agent.core.answer import Answer, Part
from agent.core.backlog import Chore
from agent.core.calls import Arguments, Masking, Served
from agent.core.journal import Journal
from agent.core.question import Asker, OwnSchedules, Question

if TYPE_CHECKING:
    from agent.service.curation import Curation


class Answerer(Protocol):
    @property
    def reads_any_words(self) -> bool:
        """Whether it has a model that can understand a request for a schedule."""
        ...

    def answer(
        self,
        question: Question,
        cancelled: threading.Event | None = None,
        journal: Journal | None = None,
        schedules: OwnSchedules | None = None,
    ) -> Answer:
        """Expected failures come back as answers. Raises `Cancelled` soon after `cancelled` is set."""
        ...

    def serve(
        self,
        arguments: Arguments,
        question: Question,
        masking: Masking | None,
        cancelled: threading.Event | None = None,
        journal: Journal | None = None,
    ) -> Served:
        """The same, for a program."""
        ...

    def rights_digest(self, asker: Asker) -> str:
        """What `Answer.rights` would hold if this person asked now."""
        ...

    def generalise(self, question: Question, part: Part, asked_by: Asker) -> tuple[SavedQuery, str]:
        """The saved query that an answer to `asked_by` becomes, and its SQL with the values written in."""
        ...

    @property
    def curation(self) -> "Curation": ...

    def judge(self, answer: Answer, good: bool, verified: bool = False) -> None:
        """Tell the router what a person thought of an answer. `verified` if a curator has read its SQL."""
        ...

    def suggestions(self, asker: Asker) -> tuple[str, ...]:
        """Questions that fit the database and this asker's rights."""
        ...


class Chores(Protocol):
    """The agent's background work."""

    @property
    def chores(self) -> Collection[Chore]: ...

    def wanted(self, chore: Chore) -> str:
        """Another whenever a question finds some of it missing. Empty if none has."""
        ...

    def is_in_use(self) -> bool:
        """Whether a question has just woken a warehouse."""
        ...

    def do(self, chore: Chore, *, changed: bool) -> None:
        """What is missing, and with `changed` also what is out of date. Raises Postponed if some of it has to wait."""
        ...

    def take_up(self) -> None:
        """What other processes have read."""
        ...
