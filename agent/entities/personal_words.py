"""Finds the words of stored personal values in hundreds of texts at once, by their exact spelling."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.entities import live
from agent.entities.index.lookup import Lookup
from agent.entities.index.sources import Source
from agent.pii.personal import PersonalColumns
from agent.text import lexicon
from agent.text.keys import keys, split

_MAX_NAME_WORDS = 3
_MAX_ASKED = 500


def masks_names(source: Source, personal: PersonalColumns) -> bool:
    return source.person and not all(map(personal.is_released, source.column_ids))


def stored_in(texts: Sequence[str], lookup: Lookup, personal: PersonalColumns) -> Iterator[tuple[str, str]]:
    """Each word with its kind, names last. Of an address or a login, only a word that English lacks tells anything."""
    words = {word for text in texts for word in keys(text)}
    strange = {word for word in words if len(word) > 3 and not word.isdigit() and not lexicon.usage(word)}
    sources: dict[str, list[Source]] = defaultdict(list)
    for source in lookup.sources.values():
        kind = "name" if masks_names(source, personal) else personal.kind(source.column_ids[0])
        if kind and kind != "text":
            sources[kind].append(source)
    for kind in sorted(sources, key="name".__eq__):
        yield from ((word, kind) for word in lookup.holding(words if kind == "name" else strange, sources[kind]))


def newer_than_index(
    texts: Sequence[str], known: Collection[str], people: Sequence[Source], databases: Mapping[str, Database]
) -> Iterator[str]:
    """The words of people who were stored since the index was built. New customers are the ones who write in."""
    runs = sorted({run for text in texts for run in _capitalised(text) if any(w not in known for w in keys(run))})
    for start in range(0, len(runs) if people else 0, _MAX_ASKED):
        for stored in live.newcomers(runs[start : start + _MAX_ASKED], people, databases, UNRESTRICTED):
            yield from stored.words


def _capitalised(text: str) -> Iterator[str]:
    words = split(text)
    for at, first in enumerate(words):
        for last in words[at : at + _MAX_NAME_WORDS]:
            if not text[last.start].isupper():
                break
            yield text[first.start : last.end]
