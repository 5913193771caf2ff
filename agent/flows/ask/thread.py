"""Earlier turns as messages: what was asked, what ran, what it gave and what was said."""

from collections.abc import Iterator, Sequence

from agent.core.answer import Choice, Part
from agent.core.question import SHOWN_ROWS
from agent.flows import metrics
from agent.flows.context import RunContext
from agent.flows.conversation.earlier import Earlier, names_in
from agent.flows.evidence import evidence_of
from agent.flows.filtering import as_written
from agent.flows.tools.responses import show_result
from agent.llm.prompt import Masked, Message, assistant, user
from agent.masking.text import clipped, fixed, joined, quoted

_ROWS_OF_OLDER_TURNS = 5
_MAX_EVIDENCE_SQL = 900
_MAX_PASSAGE_LENGTH = 800


def recounted(ctx: RunContext, turns: Sequence[Earlier]) -> list[Message]:
    latest = [turn for turn in turns if turn.results][-1:]
    messages: list[Message] = []
    for turn in turns:
        rows = SHOWN_ROWS if turn in latest else _ROWS_OF_OLDER_TURNS
        # The reply goes first, since its rows can show that a word of the question is a name.
        reply = joined("\n", _reply(ctx, turn, rows)) or fixed("(I replied.)")
        messages += user(asked(ctx, turn)), assistant(reply)
    return messages


def asked(ctx: RunContext, turn: Earlier) -> Masked:
    text = fixed("(Picked choice {}.)", turn.pick) if turn.pick else ctx.gate.mask(turn.text)
    return text if turn.own else fixed("(A colleague:) {}", text)


def _reply(ctx: RunContext, turn: Earlier, rows: int) -> Iterator[Masked]:
    answer = turn.turn.answer
    cited = [answer.evidence[at] for part in answer.parts for at in part.cites]
    for query, part in turn.results:
        is_aside = bool(answer.evidence) and part not in cited
        if is_aside and rows < SHOWN_ROWS:
            continue
        assert part.query is not None and part.table is not None
        ran = metrics.recounted(ctx, part.query, as_written(ctx, part.query, query), names_in(part), part.repairs)
        # The queries that code writes to find drivers are long, and teach a model nothing.
        is_long = bool(answer.evidence) and len(ran) > _MAX_EVIDENCE_SQL
        yield fixed("I ran: {} …", clipped(ran, _MAX_EVIDENCE_SQL)) if is_long else fixed("I ran: {}", ran)
        if outlook := part.query.outlook:
            yield fixed("With `forecast`: {}", ctx.gate.scrub(outlook.model_dump_json()))
        if part.query.include:
            yield fixed("With `include`: {}", ctx.gate.mask("; ".join(part.query.include)))
        if part.query.themes:
            yield fixed("`read_texts` found these themes in its rows. SQL cannot filter by them.")
        if turn.whole:
            evidence = evidence_of(part.query, query, part.table)
            ctx.earlier_results.add(ctx.name_result(evidence))
            yield show_result(ctx, evidence, _ROWS_OF_OLDER_TURNS if is_aside else rows)
    if not turn.whole:
        yield fixed("(That was under other rights. Query anew for this asker.)")
        return
    if answer.status in ("failed", "refused"):
        yield fixed("(That failed.)") if answer.status == "failed" else fixed("(I declined.)")
    yield from (_said(ctx, turn, part) for part in answer.parts)
    from_model = any(part.written for part in answer.parts)
    for number, choice in enumerate(answer.choices, start=1):
        yield fixed("Choice {}: {}", number, _label(ctx, choice, from_model))


def _said(ctx: RunContext, turn: Earlier, part: Part) -> Masked:
    if part.sources:
        sources = ctx.gate.mask("; ".join(f"{each.source} {each.location}".strip() for each in part.sources))
        passage = quoted(clipped(ctx.gate.remask(part.text), _MAX_PASSAGE_LENGTH))
        return fixed("From the documents ({}), with no query:\n<result>{}</result>", sources, passage)
    if not turn.heard:
        return fixed("")
    if part.written:
        return fixed("I said: {}", ctx.gate.adopt(part.written, turn.turn.answer.stand_ins))
    # Any other text that code wrote can hold stored values.
    return fixed("I said: {}", ctx.gate.remask(part.text)) if part.from_model and turn.own else fixed("")


def _label(ctx: RunContext, choice: Choice, from_model: bool) -> Masked:
    if (choice.drafts or not from_model) and not ctx.shows_rows:
        return fixed("(a stored value)")
    if choice.personal is None and choice.drafts:
        return ctx.gate.mask_value(choice.label)
    return ctx.gate.mask_within(choice.label, choice.personal or ())
