"""Questions in, answers out."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from langsmith import tracing_context

from agent.config.knowledge import SavedQuery
from agent.core.answer import Answer, Draft, Part, Status
from agent.core.caching import cached_property
from agent.core.calls import Arguments, Masking, OwnSql, Served
from agent.core.errors import AskrowError, BadQuery, Cancelled, Refused, Unavailable
from agent.core.journal import Journal, NoJournal
from agent.core.progress import Progress, quietly
from agent.core.question import Asker, OwnSchedules, Question
from agent.core.work import within
from agent.database.cost.meter import charged_to
from agent.database.default_filters.applying import with_default_filters
from agent.database.default_filters.asked import asked_for
from agent.flows.ask.dialogue import CannotCallTools
from agent.flows.ask.graph import answer_with_tools
from agent.flows.audience import is_private
from agent.flows.calls.serving import Serving
from agent.flows.context import RunContext
from agent.flows.conversation.asker import own_values
from agent.flows.investigate.graph import investigate, resumed
from agent.flows.no_tools.flow import answer_without_tools
from agent.flows.no_tools.guesses import without_a_model
from agent.flows.resources import Resources
from agent.flows.schedule.flow import arrange
from agent.flows.shortcuts import run_drafts, shortcut
from agent.flows.tools.handovers import Schedule
from agent.llm.router import Weight
from agent.metrics.request import Slice
from agent.saved.generalising import generalise
from agent.saved.templates import inlined, placeholders, prepare
from agent.service.curation import Curation

_UNCHECKED = "I skipped some of my usual checks, as they would have scanned more data than is allowed."


class _NeedsModel(Exception):
    pass


class Agent(Resources):
    @property
    def reads_any_words(self) -> bool:
        return self.models.call_tools

    def answer(
        self,
        question: Question,
        cancelled: threading.Event | None = None,
        journal: Journal | None = None,
        schedules: OwnSchedules | None = None,
    ) -> Answer:
        return self.answer_in(RunContext(question, self, cancelled, journal or NoJournal(), schedules))

    def serve(
        self,
        arguments: Arguments,
        question: Question,
        masking: Masking | None,
        cancelled: threading.Event | None = None,
        journal: Journal | None = None,
    ) -> Served:
        """For a program. `question` says who asks, and in which thread."""
        if isinstance(arguments, OwnSql):
            question = question.model_copy(update={"drafts": (Draft(sql=arguments.sql),)})
        ctx, serving = RunContext(question, self, cancelled, journal or NoJournal(), None, masking), Serving(arguments)
        return serving.served(ctx, self.answer_in(ctx, serving))

    def compute_metrics(self, asker: Asker, names: Sequence[str], wanted: Slice, include: Sequence[str] = ()) -> Answer:
        """With no model, but with name repair and default filters. `include` lifts some of those."""

        def computed(ctx: RunContext) -> Answer:
            return run_drafts(ctx, (self.metrics.draft(names, wanted, ctx.rights, ctx.calendar, include),))

        return self.answer_in(RunContext(Question(text=", ".join(names), asker=asker), self), computed)

    def answer_without_a_model(self, question: Question) -> Answer | None:
        """As for a model that cannot call tools. None if that model would have to be asked."""

        def at_once(ctx: RunContext) -> Answer:
            if answer := shortcut(ctx) or without_a_model(ctx):
                return answer
            raise _NeedsModel

        with suppress(_NeedsModel):
            return self.answer_in(RunContext(question, self), at_once)
        return None

    def answer_in(self, ctx: RunContext, flow: Callable[[RunContext], Answer | None] = shortcut) -> Answer:
        """For callers that want to look at the run afterwards. What `flow` does not answer goes to a model."""
        try:
            self.require_database()
            # The graph's state holds rows, so it must not reach LangSmith even where tracing is switched on.
            with tracing_context(enabled=False), within(ctx.budget), charged_to(ctx.question.asker) as payer:
                answer = resumed(ctx) or flow(ctx) or self._ask_a_model(ctx)
            if payer.skipped_checks and answer.results:
                answer = answer.noting(_UNCHECKED)
            answer = answer if answer.silent else answer.teaching(ctx.lessons)
            private = is_private(ctx, answer)
        except Cancelled:
            raise
        except AskrowError as error:
            status: Status = "refused" if isinstance(error, Refused) else "failed"
            text = ctx.gate.mask_error(error, None) if ctx.masking else str(error)
            part = Part(text=text, written="" if isinstance(error, BadQuery) else text)
            answer = Answer(status=status, parts=(part,), retryable=isinstance(error, Unavailable))
            private = False
        return answer.model_copy(
            update={
                "calls": tuple(ctx.budget.calls),
                "stand_ins": dict(ctx.gate.placeholders),
                "private": private,
                "rights": ctx.rights_digest,
            }
        )

    def _ask_a_model(self, ctx: RunContext) -> Answer:
        if self.models.call_tools:
            with suppress(CannotCallTools):
                answer = answer_with_tools(ctx)
                if isinstance(answer, Answer):
                    return answer
                is_schedule = Schedule.offered(ctx) and any(call["name"] == Schedule.name for call in answer.calls)
                return arrange(ctx, answer) if is_schedule else investigate(ctx, answer)
        return answer_without_tools(ctx)

    def generalise(self, question: Question, part: Part, asked_by: Asker) -> tuple[SavedQuery, str]:
        """The saved query that an answer to `asked_by` becomes, and its SQL with the values written in."""
        assert part.query is not None
        draft, rights = part.query.without_filters(), self.rights(question.asker)
        query = self.check(draft, rights)
        database = self.databases[query.database]
        query = database.check(inlined(query.sql, database, draft.parameters), rights)
        calendar, own = self.calendar(question.asker), own_values(self, asked_by)
        saved = generalise(question.text, part, query, calendar.on(draft.today or calendar.today), own)
        if draft is not part.query:
            # Only now, so that no value in a filter is taken for one that the question names.
            include = (*draft.include, *asked_for(query, database, self.row_name))
            blanks = {name: None for name, _, _ in placeholders(saved.sql, query.dialect)}
            general = with_default_filters(database.check(saved.sql, rights, blanks), database, include).query
            saved = saved.model_copy(update={"sql": general.sql})
            query = with_default_filters(query, database, include).query
        prepare("", saved, self.databases)
        return saved, query.sql

    @cached_property
    def curation(self) -> Curation:
        return Curation(self)

    def judge(self, answer: Answer, good: bool, verified: bool = False) -> None:
        """Tell the router what a person thought of the models' work. `verified` if a curator has read the SQL."""
        # Of several tries at one step, only the last is in the answer. A repair is another try at the SQL.
        for call in {call.step.replace("repair", "write_sql"): call for call in answer.calls}.values():
            self.models.record(call, good, Weight.VERIFIED if verified else Weight.PLAIN)

    def suggestions(self, asker: Asker) -> tuple[str, ...]:
        return self.retriever.suggestions(self.rights(asker))

    def leave_to_background(self) -> None:
        """For a process that answers in a worker, before its first question."""
        self.backlog.defer()
        for database in self.databases.values():
            database.follow()

    def refresh(self, progress: Progress = quietly) -> None:
        for database in self.databases.values():
            database.refresh()
        self.names.refresh(progress)
        self.refresh_sources(progress)
        self.retriever.refresh(progress, self.new_gate().embedder)
