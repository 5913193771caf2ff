"""One search as a part of an answer."""

import time
from collections.abc import Iterator, Sequence

from agent.answers.headings import with_headings
from agent.answers.parts import among
from agent.core.answer import Draft, Part, Picture
from agent.core.question import Asker
from agent.database.schema import Column
from agent.flows import concealing
from agent.flows.context import RunContext
from agent.products.catalogues import Found
from agent.products.fields import Profile
from agent.products.filters import Condition, unfiltered_words
from agent.products.pictures import address
from agent.products.product_table import ProductTable
from agent.products.ranking import as_text
from agent.products.relaxing import count_fitting, what_to_relax
from agent.products.subjects import subject_of
from agent.text.formats import phrase

_MAX_COLUMNS = 6
_ONLY_NEAREST = "None of these is described in those words: they are only the nearest that I found."


def part_for(
    ctx: RunContext, products: ProductTable, text: str, kind: str, conditions: Sequence[Condition], count: int
) -> Part:
    """Its query names the rows' keys as well as the filters, so running it again needs no index."""
    resources, started = ctx.resources, time.perf_counter()
    profile, words = resources.catalogues.profile(products), unfiltered_words(text, conditions)
    subject = subject_of(products, profile, kind, words)
    listed = subject.listed if subject else ""
    found = resources.catalogues.find(products, text, conditions, ctx.gate.embedder, count, listed)
    if subject and listed and not found.scores and any(each.field in profile.kinds for each in conditions):
        # Boots that are described as having heels are what "heels" means among boots.
        found = resources.catalogues.find(products, text, conditions, ctx.gate.embedder, count, subject.mentioning)
    filtered_out = not found.scores and not count_fitting(products, conditions)
    # Something is always nearest in meaning, even to what the catalogue does not sell.
    astray = not filtered_out and (
        not found.scores if listed else bool(words) and not found.names_saying(words, products)
    )
    found = found if listed else found.without_padding(words, products)
    currency = resources.settings.answers.currency
    tip = what_to_relax(products, conditions, subject, currency) if filtered_out or astray else ""
    notes = [*found.notes, *(note for each in conditions for note in each.notes)]
    notes += [f"{_ONLY_NEAREST} {tip}".strip()] if astray and found.scores else []
    if not words and len(found.scores) == count < (fitting := count_fitting(products, conditions, listed)):
        notes.append(f"These are {count} of the {fitting:,} that fit{' the filters' * bool(conditions)}.")
    where, columns = [each.sql for each in conditions], _shown(products, profile, conditions)
    sql = products.select(columns, where) if filtered_out else products.select_keyed(columns, where, [*found.scores])
    query = products.database.check(sql, products.rights)
    table = products.database.run(query, seconds=ctx.budget.seconds_left(), cancelled=ctx.budget.cancelled)
    table = with_headings(table, query, products.database, resources.personal, {}, currency)
    caption = f"The closest matches for “{text}”:" if text else f"Some {phrase(products.name)} that fit:"
    nothing = f"Nothing in {phrase(products.name)} fits" + (f" “{text}”." if astray else " those filters.")
    sentence = caption if table.rows else f"{nothing} {tip or 'Try other words.'}"
    if products.narrowed:
        sentence = among(phrase(products.table.id.name), sentence)
    public = [
        each.searched
        for each in resources.catalogues.product_tables(resources.rights(Asker()))
        if each.name == products.name
    ]
    return Part(
        text=sentence,
        notes=tuple(notes),
        table=concealing.table(ctx, table),
        told=not table.rows,
        query=Draft(sql=sql, database=products.database.name, says=caption.replace("{", "(").replace("}", ")")),
        repairs=tuple(repair for each in conditions for repair in each.repairs),
        tables=(products.table.id.label,),
        filters=tuple(each.said for each in conditions),
        seconds=time.perf_counter() - started,
        restricted=products.searched not in public,
        pictures=tuple(_pictures(products, found)),
    )


def _shown(products: ProductTable, profile: Profile, conditions: Sequence[Condition]) -> list[Column]:
    """What was filtered on is always shown, so that the reader can see that it holds."""
    filtered = [condition.field.column for condition in conditions]
    if chosen := list(filter(None, map(products.table.column, products.settings.show))):
        return list(dict.fromkeys((*chosen, *filtered)))
    figures = [field.column for field in (profile.price, profile.stock) if field]
    needed = list(dict.fromkeys((products.text[0], *figures, *filtered)))
    short = [field for field in profile.fields if field.type == "text" and field.is_category]
    extra = [
        field.column for field in sorted(short, key=lambda field: -len(field.values)) if field.column not in needed
    ]
    return needed + extra[: max(0, min(2, _MAX_COLUMNS - len(needed)))]


def _pictures(products: ProductTable, found: Found) -> Iterator[Picture]:
    for key in found.scores:
        row = found.rows[key]
        if products.image and (url := address(products.settings, row[products.image.name])):
            yield Picture(url=url, title=as_text([row[products.text[0].name]]))
