"""A program's call: answer it, and keep the result for the program to fetch."""

from contextlib import suppress
from functools import partial

from agent.core.answer import Answer
from agent.core.calls import ARGUMENTS, Arguments, Ask, Call, Served
from agent.core.errors import Cancelled, Refused, Unavailable
from agent.core.question import Asker, Question, Turn
from agent.masking.placeholders import keyed_in
from workers.callers import Caller
from workers.chat import ChatError, Misconfigured, Place, Reply, Unreachable
from workers.delivery.identity import Unidentified, identified
from workers.handlers.charging import BUDGET_USED, charge, charge_dropped, charge_postponed, charge_stopped
from workers.handlers.progress import JobJournal
from workers.handlers.work import Services, Work
from workers.queue.claim import Claim, LeaseLost
from workers.queue.jobs import Job, thread_key
from workers.store import metrics
from workers.store.results import Ending, Result
from workers.store.stores import Stores
from workers.store.threads import as_shown

_SLACK = Place(platform="slack", workspace="", channel="", direct=True)


class CallWork(Work):
    """Nothing is posted. However the job ends, its result is kept together with its line in the audit trail."""

    def __init__(self, services: Services, claim: Claim, job: Job) -> None:
        assert job.call and job.caller
        super().__init__(services, claim, job)
        self.call: Call = job.call
        self.caller: Caller = job.caller
        self._ending: Ending = ""

    @property
    def asker(self) -> Asker:
        return self.state.asker.get() or self.caller.asker

    def serve(self) -> None:
        state = self.state
        if state.outcome.done:
            return
        if not state.turn.done:
            self._answer()
        self.services.stores.results.announce(self.job.id)
        answer = state.turn.value.answer
        if answer.retryable:
            self.list_as_failed(answer.text)
        state.outcome.save(answer.status)

    def tell(self, reply: Reply | str) -> None:
        pass

    def show_progress(self, progress: str) -> None:
        with suppress(LeaseLost):
            self.state.progress.save(progress)
            self.services.stores.results.announce(self.job.id)

    def end_waiting(self) -> None:
        if not self.state.turn.done:
            self.services.stores.results.announce(self.job.id)

    def add_to_thread(self, stores: Stores, turn: Turn) -> None:
        if self.call.tool == Ask.tool:
            stores.threads.append(thread_key(self.place), turn, self.job.id, replaces=self.job.retries)

    def _write_outcome(self, stores: Stores, outcome: str, turn: Turn | None, note: str) -> None:
        """Of a call that ended with no answer."""
        super()._write_outcome(stores, outcome, turn, note)
        text = "Stopped." if outcome == "cancelled" else f"{note} Reference: {self.job.id}"
        answer = Answer.saying("refused", note) if outcome == "refused" else Answer.saying("failed", text)
        ending = "cancelled" if outcome == "cancelled" else self._ending
        stores.results.keep(self.job.id, Result(caller=self.caller, call=self.call, answer=answer, ending=ending))

    def _answer(self) -> None:
        if self.claim.cancelled.is_set():
            raise Cancelled("Stopped.")
        if self.call.tool not in ARGUMENTS:
            raise Unavailable(f"This worker does not know the tool {self.call.tool}. Finish the upgrade of workers.")
        try:
            self.state.asker.once(self._identified)
        except Unidentified:
            self._ending = "unidentified"
            raise
        arguments = ARGUMENTS[self.call.tool].model_validate(self.call.arguments)
        if isinstance(arguments, Ask) and self.services.stores.tokens.used_up():
            raise Refused(BUDGET_USED)
        served = self._served(arguments, journal := JobJournal(self))
        if self.claim.cancelled.is_set():
            charge_dropped(self, served.answer.calls)
            raise Cancelled("Stopped.")
        if served.answer.retryable and (postponed := journal.postponement(served.answer.text)):
            charge_postponed(self, served.answer)
            raise postponed
        turn = Turn(asker=self.asker, text=arguments.wording, answer=served.answer)
        self.save(self.state.turn, as_shown(turn), partial(self._keep, turn, served))

    def _served(self, arguments: Arguments, journal: JobJournal) -> Served:
        stores, used = self.services.stores, keyed_in(arguments.model_dump_json())
        masking = stores.placeholders.masking(self.caller, used) if self.caller.masked else None
        has_thread = isinstance(arguments, Ask) and arguments.thread
        history = stores.threads.history(thread_key(self.place), without=self.job.retries) if has_thread else ()
        question = Question(text=arguments.wording, asker=self.asker, history=history)
        try:
            return self.services.answerer.serve(arguments, question, masking, self.claim.cancelled, journal)
        except Cancelled:
            charge_stopped(self)
            raise

    def _keep(self, turn: Turn, served: Served, stores: Stores) -> None:
        answer, shown = turn.answer, served.shown
        charge(stores, answer.calls)
        self.add_to_thread(stores, turn)
        stores.placeholders.keep(self.caller, served.placeholders)
        stores.results.keep(self.job.id, Result(caller=self.caller, call=self.call, answer=shown, found=served.found))
        super()._write_outcome(stores, answer.status, turn, "" if answer.status == "answered" else answer.text)
        metrics.time_reply(stores.client, self.claim.age)

    def _identified(self) -> Asker:
        services = self.services

        def in_slack(user: str) -> Asker | None:
            try:
                return services.access.admit(services.chats["slack"], _SLACK, user)
            except Refused as refusal:
                raise Unidentified(str(refusal)) from None
            except Unreachable:
                return None
            except Misconfigured as error:
                raise Unidentified(f"I could not ask Slack which role applies. {error}") from None
            except ChatError as error:
                raise Unavailable("I could not ask Slack which role applies. Try again later.") from error

        return identified(self.caller.asker, services.roles, in_slack if "slack" in services.chats else None)
