"""What another agent needs to know before it writes a query."""

from itertools import islice

from agent.core import calls, findings
from agent.core.answer import Answer, Part
from agent.core.errors import NotReady, Refused
from agent.entities.outcomes import NOT_INDEXED
from agent.flows import filtering, metrics
from agent.flows.ask import prompt
from agent.flows.calls.reply import Reply, legible
from agent.flows.context import RunContext
from agent.flows.documents.passages import MAX_PASSAGES, masked
from agent.flows.hints import is_withheld, mask_name
from agent.flows.retrieving import gather
from agent.text.inflection import counted

_MAX_LISTED_METRICS = 200
_MAX_DESCRIBED_METRICS = 10


def find_tables(ctx: RunContext, call: calls.FindTables) -> Reply:
    context, shown = gather(ctx, ctx.gate.unmask(call.text)), metrics.shortlist(ctx)
    lines = [*prompt.background(ctx, context), *filtering.briefing(ctx)]
    defined = [f"Metric {legible(ctx, metrics.definition(ctx, *each))[2:]}" for each in shown.metrics]
    found = findings.Tables(
        definitions=legible(ctx, ctx.gate.scrub(context.grounding.text)),
        context=[*(legible(ctx, line) for line in lines), *defined],
    )
    dialects = ", ".join(f"{each.name} ({each.dialect})" for each in ctx.resources.retriever.reachable(ctx.rights))
    text = f"{counted(len(context.grounding.shown), 'table')}. Databases, each with its SQL: {dialects or 'none'}."
    more = " find_metrics gives the metrics' dimensions" + (" and further metrics." if not shown.is_all else ".")
    return _saying(text + more * metrics.are_defined(ctx), *context.linking.notes), found


def describe_tables(ctx: RunContext, call: calls.DescribeTables) -> Reply:
    text = ctx.resources.retriever.describe(call.tables, ctx.rights, values=ctx.shows_rows)
    return _saying("Each table in full."), findings.Tables(definitions=legible(ctx, ctx.gate.scrub(text)))


def search_proper_nouns(ctx: RunContext, call: calls.SearchProperNouns) -> Reply:
    names = []
    for one in ctx.resources.names.search(ctx.gate.unmask(call.text), ctx.rights, ctx.gate.value_embedder):
        value = one.value
        if ctx.masking:
            value = mask_name(ctx, value, one.columns)
            if value == one.value and is_withheld(ctx, one.columns):
                value = ctx.gate.mask_value(value)
        columns = [column.name for column in one.columns]
        names.append(findings.Name(value=value, table=one.columns[0].table.label, columns=columns, sure=one.sure))
    text = f"{counted(len(names), 'stored value')}, the nearest first." if names else "No stored value is like it."
    return _saying(text, *[NOT_INDEXED] * (not ctx.resources.names.is_indexed(ctx.rights))), findings.Names(names=names)


def find_metrics(ctx: RunContext, call: calls.FindMetrics) -> Reply:
    defined, about = ctx.resources.metrics, ctx.gate.unmask(call.text).strip()
    named = list(defined.usable(ctx.rights, filter(None, [defined.defined().get(about)])))
    found = named or (metrics.relevant(ctx, about) if about else [])
    if not found:
        found = list(islice(defined.usable(ctx.rights), _MAX_LISTED_METRICS + 1))
    if len(found) > _MAX_DESCRIBED_METRICS:
        names = findings.Metrics(metrics=[metric.name for metric, _ in found[:_MAX_LISTED_METRICS]])
        return _saying(f"{'Some' if found[_MAX_LISTED_METRICS:] else 'All'} names. Ask for one, or for a topic."), names
    lines = [legible(ctx, line).removeprefix("- ") for line in metrics.described(ctx, found, in_full=bool(named))]
    text = f"{counted(len(found), 'metric')}." if found else "No metric is defined for this user. Use run_sql."
    return _saying(text), findings.Metrics(metrics=lines)


def search_documents(ctx: RunContext, call: calls.SearchDocuments) -> Reply:
    documents, text = ctx.resources.documents, ctx.gate.unmask(call.text)
    if not (sets := [call.set] if call.set else list(documents.readable(ctx.rights))):
        raise Refused("There are no documents that your role may read.")
    found = documents.search(sets, text, ctx.rights, ctx.gate.embedder, MAX_PASSAGES)
    unready = documents.unready(sets)
    if len(unready) == len(sets):
        raise NotReady("The documents are still being indexed. Ask again in a few minutes.")
    texts = masked(ctx.gate, text, found)[1] if ctx.masking else [each.passage.text for each in found]
    passages = [
        findings.Passage(
            text=body.partition("\n")[2],
            score=round(each.score, 2),
            **{name: ctx.gate.mask(value) if ctx.masking else value for name, value in each.source},
        )
        for each, body in zip(found, texts, strict=True)
    ]
    notes = ["Some documents are still being indexed, and were not searched."] * bool(unready)
    return _saying(f"{counted(len(passages), 'passage')}, the best first.", *notes), findings.Passages(
        passages=passages
    )


def _saying(text: str, *notes: str) -> Answer:
    return Answer(status="answered", parts=(Part(text=text, notes=notes),))
