"""Putting a catalogue's rows in order for a request. The index gives only keys: what is shown is read afresh."""

import hashlib
import json
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from html import unescape

from agent.core.backlog import Backlog
from agent.core.errors import NotReady, Unavailable
from agent.core.progress import Progress, quietly
from agent.core.table import Cell
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, ColumnId
from agent.llm.embeddings import Embedder, LocalEmbedder
from agent.pii.personal import PersonalColumns
from agent.products.pictures import PictureFiles, PictureModel
from agent.products.product_table import ProductTable
from agent.search.passages import Hit, Passage, PassageIndex
from agent.search.vectors import Vectors

log = logging.getLogger(__name__)

WORDS_ONLY = "The embedding model could not be reached, so only the words themselves were searched for."
NO_PICTURES = "Pictures were not searched, because their model could not be loaded."
PICTURES_PENDING = "Pictures were not searched, because they are still being indexed."
_FORMAT = 1
_MAX_TEXT_LENGTH = 2_000
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


class Ranker:
    """Each set of visible columns has its own collection, so hidden text cannot even sway an order."""

    def __init__(
        self, passages: PassageIndex, personal: PersonalColumns, files: PictureFiles, backlog: Backlog
    ) -> None:
        self._backlog = backlog
        self._passages, self._personal, self._files = passages, personal, files

    def rank(
        self,
        products: ProductTable,
        text: str,
        among: Collection[str] | None,
        limit: int,
        embedder: Embedder | None,
        pictures: PictureModel | None,
    ) -> tuple[list[Hit], list[str]]:
        """The hits, best first, and notes on what could not be used."""
        notes = []
        try:
            vector = embedder.embed([text])[0] if embedder else None
        except Unavailable as error:
            log.warning("%s %s", WORDS_ONLY, error)
            vector, notes = None, [WORDS_ONLY]
            if not self._passages.built(_collection(products, products.text, embedder.name if embedder else "")):
                embedder = None
        hits = self._passages.search(self.ensure_text(products, embedder), text, vector, limit, among)
        if not (pictures and products.image):
            return hits, notes
        try:
            look = pictures.embed_text(text)
        except Unavailable as error:
            log.warning("%s %s", NO_PICTURES, error)
            return hits, [*notes, NO_PICTURES]
        try:
            collection = self.ensure_pictures(products, pictures)
        except NotReady:
            return hits, [*notes, PICTURES_PENDING]
        return _fused(hits, self._passages.search(collection, "", look, limit, among)), notes

    def ensure_text(self, products: ProductTable, embedder: Embedder | None, progress: Progress = quietly) -> str:
        """Returns the collection's name."""
        collection = _collection(products, products.text, embedder.name if embedder else "")
        if not self._passages.built(collection):
            self._leave_to_background()
            self.index_text(products, embedder, progress)
        return collection

    def ensure_pictures(self, products: ProductTable, model: PictureModel, progress: Progress = quietly) -> str:
        """Returns the collection's name."""
        collection = _collection(products, [products.image] if products.image else [], model.name)
        if not self._passages.built(collection):
            self._leave_to_background()
            self.index_pictures(products, model, progress)
        return collection

    def index_text(self, products: ProductTable, embedder: Embedder | None, progress: Progress = quietly) -> None:
        name = embedder.name if embedder else ""
        embed = partial(_embed_text, embedder) if embedder else None
        self._passages.sync(
            _collection(products, products.text, name), self._texts(products, embedder), embed, name, progress
        )

    def index_pictures(self, products: ProductTable, model: PictureModel, progress: Progress = quietly) -> None:
        if products.image is None:
            return
        rows = list(_every_row(products, [products.image]))
        passages = []
        for done, (key, stored) in enumerate(rows):
            progress("Reading pictures", done, len(rows))
            if path := self._files.thumbnail(products.settings, stored):
                passages.append(Passage(str(key), path.name))

        def embed(batch: Sequence[Passage]) -> Vectors:
            return model.embed_pictures([self._files.folder / passage.text for passage in batch])

        self._passages.sync(_collection(products, [products.image], model.name), passages, embed, model.name, progress)

    def _leave_to_background(self) -> None:
        if self._backlog.defers:
            self._backlog.want("catalogues")
            raise NotReady("The catalogue is still being indexed. Ask again in a few minutes.")

    def _texts(self, products: ProductTable, embedder: Embedder | None) -> Iterator[Passage]:
        """No hosted embedder is given personal columns, which are then found by their words alone."""
        hosted = embedder is not None and not isinstance(embedder, LocalEmbedder)
        personal = [
            hosted and bool(self._personal.current_kind(ColumnId(products.table.id, each.name)))
            for each in products.text
        ]
        for key, *cells in _every_row(products, products.text):
            shared = [cell for cell, kept_back in zip(cells, personal, strict=True) if not kept_back]
            yield Passage(str(key), as_text(cells), {"embedded": as_text(shared)} if any(personal) else {})


def as_text(cells: Sequence[Cell]) -> str:
    """Shops often store descriptions as HTML."""
    lines = (" ".join(unescape(_TAG.sub(" ", str(cell)[: 5 * _MAX_TEXT_LENGTH])).split()) for cell in cells if cell)
    return "\n".join(line[:_MAX_TEXT_LENGTH] for line in lines if line)


def _every_row(products: ProductTable, columns: Sequence[Column]) -> Iterator[Sequence[Cell]]:
    database = products.database
    sql = database.changes.limited(products.select([products.key, *columns]), database.settings.index_max_rows)
    rows = replace(products, rights=UNRESTRICTED).stream(sql)
    return (row for row in rows if row[0] is not None)


def _embed_text(embedder: Embedder, batch: Sequence[Passage]) -> Vectors:
    return embedder.embed([passage.fields.get("embedded", passage.text) for passage in batch])


def _collection(products: ProductTable, columns: Sequence[Column], model: str) -> str:
    made_of = [_FORMAT, products.database.settings.url.get_secret_value().rpartition("@")[2], products.table.id, model]
    made_of += [column.name for column in (products.key, *columns)]
    return f"catalogue {products.name} {hashlib.sha256(json.dumps(made_of).encode()).hexdigest()[:12]}"


def _fused(by_text: Sequence[Hit], by_picture: Sequence[Hit]) -> list[Hit]:
    """Text and pictures count alike. Picture scores lie close together, so they are first spread from 0 to 1."""
    if not by_picture:
        return list(by_text)
    best, worst = by_picture[0].similarity, by_picture[-1].similarity
    looks = {hit.passage.id: (hit.similarity - worst) / max(best - worst, 1e-6) for hit in by_picture}
    hits = {hit.passage.id: hit._replace(score=0) for hit in by_picture} | {hit.passage.id: hit for hit in by_text}
    fused = (hit._replace(score=(hit.score + looks.get(key, 0)) / 2) for key, hit in hits.items())
    return sorted(fused, key=lambda hit: -hit.score)
