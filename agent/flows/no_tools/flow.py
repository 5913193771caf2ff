"""The way of a question when the model cannot call tools: code chooses the source, and the model a plan or SQL."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.answer import Answer, Draft, Part
from agent.core.errors import SetupError, Unavailable
from agent.database.checked import CheckedQuery
from agent.flows import queries
from agent.flows.composing import compose
from agent.flows.context import RunContext
from agent.flows.documents.search import search_documents
from agent.flows.drafts import draft_of, sql_in
from agent.flows.no_tools.documents import answer_briefly
from agent.flows.no_tools.guesses import chosen, without_a_model
from agent.flows.no_tools.hidden import hidden_subject
from agent.flows.no_tools.intents import chart_asked
from agent.flows.no_tools.names import RepairArguments, repair_arguments
from agent.flows.no_tools.plans.choosing import from_a_plan, is_all_about_metrics
from agent.flows.no_tools.products.requests import requests_in
from agent.flows.no_tools.prompt import short_prompt, standing_alone
from agent.flows.no_tools.repair.repair import RepairedQuery, check_repaired
from agent.flows.no_tools.sources import Split, asks_for_a_rule, split
from agent.flows.products.search import search_products
from agent.flows.queries import Outcome, QueryFailure
from agent.flows.retrieving import Context, gather
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined, text_of

_MAX_REPAIRS = 2
_NO_QUERY = "The reply held no query."
_KEPT_FAILING = "The model kept replying without a query. Ask about the data in other words, or type `help`."

log = logging.getLogger(__name__)


def answer_without_tools(ctx: RunContext) -> Answer:
    if answer := without_a_model(ctx):
        return answer
    documents, products = _for_documents(ctx), requests_in(ctx, ctx.question.text)
    # No other source reads a message that is half for the documents.
    if documents and (documents.for_database or not products or documents.confidence >= products[0]):
        return _from_documents(ctx, documents) or _from_database(ctx)
    return search_products(ctx, products[1]) if products else _from_database(ctx)


def _for_documents(ctx: RunContext) -> Split | None:
    if ctx.resources.databases and not ctx.resources.documents.readable(ctx.rights):
        return None
    try:
        routed = split(ctx)
    except (SetupError, Unavailable) as error:
        log.warning("Going on without documents: %s", error)
        return None
    return None if routed and not asks_for_a_rule(ctx.question.text) and is_all_about_metrics(ctx) else routed


def _from_documents(ctx: RunContext, routed: Split) -> Answer | None:
    """None if they have no answer, and the database may."""
    outcomes, others = _rest_of_message(ctx, routed.for_database) if routed.for_database else ((), ())
    found = search_documents(ctx, routed.for_documents, answer_briefly)
    if routed.for_database:
        return compose(ctx, outcomes, (*found.parts, *others))
    return None if found.status == "refused" and not routed.only_documents else found


def _rest_of_message(ctx: RunContext, text: str) -> tuple[Sequence[Outcome], Sequence[Part]]:
    if products := requests_in(ctx, text):
        return (), search_products(ctx, products[1]).parts
    if sql := sql_in(_write(ctx, gather(ctx, text, []), None)):
        return (queries.run(ctx, _check(ctx, sql)),), ()
    return (), (Part(text=f"Ask this by itself: {text}"),)


def _from_database(ctx: RunContext) -> Answer:
    choice = chosen(ctx.question.text, ctx.history)
    context = standing_alone(ctx, gather(ctx, choice.label if choice else None))
    return from_a_plan(ctx, context) or _by_sql(ctx, context)


def _by_sql(ctx: RunContext, context: Context) -> Answer:
    """What the model can put right goes back to it, until it has had its tries or repeats itself."""
    mistakes: list[tuple[Masked, Masked]] = []
    misleading: Outcome | None = None

    def send_back(written: Masked, problems: Sequence[Masked]) -> bool:
        mistake = written, joined(" ", problems)
        if not problems or len(mistakes) >= _MAX_REPAIRS or mistake in mistakes:
            return False
        queries.record(ctx, success=False)
        mistakes.append(mistake)
        return True

    while True:
        reply = _write(ctx, context, mistakes[-1] if mistakes else None)
        if not (sql := ctx.gate.scrub(sql_in(reply))):
            queries.record(ctx, success=False)
            if len(mistakes) >= _MAX_REPAIRS:
                return Answer.saying("failed", _KEPT_FAILING)
            mistakes.append((reply, fixed(_NO_QUERY)))
            continue
        outcome = _check(ctx, sql_in(reply))
        if send_back(sql, queries.errors(ctx, [outcome])):
            continue
        if not misleading and send_back(sql, queries.faults(ctx, [outcome])):
            misleading = outcome  # It is used, with a warning, if nothing better comes.
            continue
        outcome = queries.run(ctx, misleading if misleading and isinstance(outcome, QueryFailure) else outcome)
        if not send_back(sql, errors := queries.errors(ctx, [outcome])):
            queries.record(ctx, success=not errors)
            return _composed(ctx, context, outcome)


def _composed(ctx: RunContext, context: Context, outcome: Outcome) -> Answer:
    """With what the model could not know: that names went unchecked, or that the question is about hidden data."""
    hidden = hidden_subject(ctx)
    if hidden and not queries.results([outcome]):
        return Answer.saying("refused", str(hidden))
    return compose(ctx, [outcome], notes=[*context.linking.notes, *([str(hidden)] if hidden else ())])


def _write(ctx: RunContext, context: Context, mistake: tuple[Masked, Masked] | None) -> Masked:
    prompt = short_prompt(ctx, context, mistake)
    if mistake:
        return text_of(ctx.gate.ask("repair", lambda _: prompt, escalate=True))
    return text_of(ctx.gate.ask("write_sql", lambda _: prompt, tools=False))


def _check(ctx: RunContext, sql: str) -> Outcome:
    draft = draft_of(ctx, sql).model_copy(update={"chart": chart_asked(ctx.question.text)})
    return queries.check(ctx, draft, _Allowances(ctx))


@dataclass(frozen=True)
class _Allowances:
    ctx: RunContext

    def guard(self, draft: Draft) -> RepairedQuery:
        resources = self.ctx.resources
        return check_repaired(
            draft.sql, draft.database, resources.databases, self.ctx.rights, resources.row_name, draft.parameters
        )

    def intent(self, query: CheckedQuery) -> RepairArguments:
        return repair_arguments(self.ctx.question.text, query)
