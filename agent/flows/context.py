"""One question on its way to an answer: who asks, what they may see, and what has been spent."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from agent.calendar.calendar import Calendar
from agent.calendar.mentions import periods_in, worth_telling
from agent.calendar.periods import Period
from agent.config.knowledge import Knowledge, Term
from agent.core.answer import Draft
from agent.core.budget import Budget
from agent.core.caching import cached_property
from agent.core.calls import Masking
from agent.core.evidence import Evidence
from agent.core.journal import Journal, NoJournal
from agent.core.lesson import Lesson
from agent.core.question import OwnSchedules, Question, Turn
from agent.entities.outcomes import Mention
from agent.flows.resources import Resources
from agent.masking.gate import Gate
from agent.saved.arguments import Asking
from agent.saved.library import Templates


@dataclass(eq=False, repr=False)
class RunContext:
    question: Question
    resources: Resources
    cancelled: threading.Event | None = None
    journal: Journal = field(default_factory=NoJournal)
    schedules: OwnSchedules | None = None
    """None where nothing can be scheduled, as in a terminal."""
    masking: Masking | None = None
    """Set if the asker is a program that must not see personal values."""

    def __post_init__(self) -> None:
        question, resources = self.question, self.resources
        self.rights = resources.rights(question.asker)
        self.budget = Budget(resources.settings.budget, self.cancelled, self.journal)
        self.rights_digest = resources.rights_digest(question.asker)
        own = (turn for turn in question.history if turn.asker.id == question.asker.id)
        self.history: tuple[Turn, ...] = tuple(turn for turn in own if turn.answer.rights in ("", self.rights_digest))
        """The asker's own turns under today's rights. Other people's rights, and earlier ones, may be wider."""
        self.gate = self.new_gate(self.history[-1].answer.stand_ins if self.history else {})
        self.mentions: list[Mention] = []
        """What the model was told that typed names may mean."""
        self.results: dict[str, Evidence] = {}
        """Those that the model has been shown, by the names that its words refer to."""
        self.earlier_results: set[str] = set()
        """The names of those that the thread holds already."""
        self.seen: list[Draft] = []
        """Each query of whose outcome the model has been told in this turn."""
        self.notes: list[str] = []
        """What the reader is told whatever the model writes."""
        self.lessons: tuple[Lesson, ...] = ()
        """What the model says that this message teaches."""
        self.facts: list[str] = []
        """Sentences that code has told the model, whose dates and figures its reply may repeat."""
        self.told_in_private = False
        """The model has been told of lineage that `everyone` would not have been."""
        self.runs_stored = bool(question.drafts or question.watch)
        """The queries that run now are a person's or a schedule's, and are taken as they are."""
        self._periods: dict[str, dict[str, Period]] = {}

    def new_gate(self, placeholders: Mapping[str, str]) -> Gate:
        if self.masking is None:
            return self.resources.new_gate(self.budget, placeholders)
        return self.resources.new_gate(self.budget, {**placeholders, **self.masking.known}, self.masking.secret)

    def forget_results(self) -> None:
        """For a new conversation with the model, in which the thread is told anew."""
        self.results.clear()
        self.earlier_results.clear()

    @property
    def shows_rows(self) -> bool:
        return self.resources.settings.privacy.show_rows

    def is_open(self, label: str) -> bool:
        """Whether a value of a column that is not personal may stand in a heading or a note, which a model sees."""
        return self.shows_rows and self.gate.mask(label) == label

    def name_result(self, evidence: Evidence) -> str:
        name = next((name for name, known in self.results.items() if known is evidence), f"r{len(self.results) + 1}")
        self.results[name] = evidence
        return name

    @cached_property
    def knowledge(self) -> Knowledge:
        return self.resources.library.knowledge()

    @cached_property
    def glossary(self) -> dict[str, Term]:
        return self.resources.library.glossary(self.knowledge)

    @cached_property
    def templates(self) -> Templates:
        return self.resources.library.templates(self.knowledge)

    @cached_property
    def today(self) -> date:
        return self.resources.calendar(self.question.asker).today

    @property
    def calendar(self) -> Calendar:
        return self.resources.calendar(self.question.asker).on(self.today)

    @property
    def asking(self) -> Asking:
        """A masked caller's placeholders fill a saved question's blanks as their values would."""
        text = self.gate.unmask(self.question.text) if self.masking else self.question.text
        return Asking(text, self.rights, self.calendar)

    def periods_in(self, text: str) -> dict[str, Period]:
        """Those whose dates a model is told."""
        if text not in self._periods:
            found = periods_in(text, self.calendar).items()
            self._periods[text] = {typed: period.dates for typed, period in found if worth_telling(typed, period)}
        return dict(self._periods[text])
