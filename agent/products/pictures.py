"""Products' pictures: where people see them, and how they are indexed."""

import hashlib
import io
import logging
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

import httpx

from agent.config.products import CatalogueSettings
from agent.core.backlog import Backlog
from agent.core.errors import SetupError, Unavailable
from agent.core.loading import Loading
from agent.core.table import Cell
from agent.llm.embeddings import unit_rows
from agent.search.vectors import Vectors

if TYPE_CHECKING:
    from fastembed import ImageEmbedding, TextEmbedding

log = logging.getLogger(__name__)

_MAX_BYTES = 20_000_000
_MAX_PIXELS = 50_000_000
_FETCH_SECONDS = 15
_THUMBNAIL = (448, 448)
_ENCODERS = {
    "Qdrant/clip-ViT-B-32": ("Qdrant/clip-ViT-B-32-vision", "Qdrant/clip-ViT-B-32-text"),
    "jinaai/jina-clip-v1": ("jinaai/jina-clip-v1", "jinaai/jina-clip-v1"),
}
"""fastembed's names for each model's picture half and text half."""


def address(settings: CatalogueSettings, stored: Cell) -> str:
    """The URL of a stored picture, or nothing if it has none."""
    text = stored.strip() if isinstance(stored, str) else ""
    if text and settings.image_url and ":" not in text and not text.startswith("//"):
        text = f"{settings.image_url.rstrip('/')}/{text.lstrip('/')}"
    return quote(text, safe=":/?#=&%+,;") if text.startswith(("https://", "http://")) else ""


class PictureFiles:
    """Small copies of pictures. A database's rows are not trusted to say what may be read: only settings are."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def thumbnail(self, settings: CatalogueSettings, stored: Cell) -> Path | None:
        """None, with a line in the log, for one that cannot be read. A URL is fetched only once."""
        from PIL import Image

        if not isinstance(stored, str) or not stored.strip():
            return None
        try:
            source = _source(settings, stored.strip())
            version = source.stat().st_mtime_ns if isinstance(source, Path) else ""
            copy = self.folder / f"{hashlib.sha256(f'{source} {version}'.encode()).hexdigest()[:32]}.jpg"
            if not copy.exists():
                _shrink(source if isinstance(source, Path) else _fetch(source), copy)
        except (OSError, ValueError, httpx.HTTPError, httpx.InvalidURL, Image.DecompressionBombError) as error:
            log.warning("The picture %r was not indexed: %s", stored[:200], error)
            return None
        return copy


def _source(settings: CatalogueSettings, stored: str) -> Path | str:
    url, base = address(settings, stored), settings.image_url.rstrip("/") + "/"
    under_base = bool(settings.image_url) and url.startswith(quote(base, safe=":/%"))
    if settings.image_folder:
        folder = settings.image_folder.resolve()
        path = (folder / (unquote(url).removeprefix(unquote(base)) if under_base else stored)).resolve()
        if path.is_relative_to(folder):
            return path
    elif under_base and ".." not in unquote(urlsplit(url).path):
        return url
    raise ValueError("it lies outside `image_folder` and `image_url`")


def _fetch(url: str) -> io.BytesIO:
    """Redirects are not followed, since they could lead anywhere."""
    content, deadline = io.BytesIO(), time.monotonic() + _FETCH_SECONDS
    with httpx.stream("GET", url, timeout=_FETCH_SECONDS) as response:
        for chunk in response.raise_for_status().iter_bytes():
            content.write(chunk)
            if content.tell() > _MAX_BYTES or time.monotonic() > deadline:
                raise ValueError(f"it is over {_MAX_BYTES // 10**6} MB, or took over {_FETCH_SECONDS} seconds")
    return content


def _shrink(source: Path | io.BytesIO, copy: Path) -> None:
    from PIL import Image, ImageOps

    with Image.open(source, formats=("JPEG", "PNG", "WEBP", "GIF", "AVIF")) as image:
        if image.width * image.height > _MAX_PIXELS:
            raise ValueError(f"it has over {_MAX_PIXELS // 10**6} million pixels")
        image.thumbnail(_THUMBNAIL)
        upright = ImageOps.exif_transpose(image).convert("RGBA")
    # A cut-out's transparent ground would otherwise turn black.
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    copy.parent.mkdir(parents=True, exist_ok=True)
    unfinished = copy.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
    flat.save(unfinished, "JPEG", quality=90)
    unfinished.replace(copy)


class PictureModel:
    """Embeds pictures and text into one space, inside this process. Nothing is loaded until it is used."""

    def __init__(self, name: str, models: Path, backlog: Backlog) -> None:
        if name not in _ENCODERS:
            raise SetupError(f"`image_model` is {name}, but must be {' or '.join(_ENCODERS)}.")
        self.name = name
        self._folder = models / name.rpartition("/")[2]
        self._halves = Loading("The picture model", self._load, backlog)

    def embed_text(self, text: str) -> Vectors:
        vector: Vectors = unit_rows(list(self._halves.get()[1].embed([text])))[0]
        return vector

    def embed_pictures(self, paths: Sequence[Path]) -> Vectors:
        return unit_rows(list(self._halves.get()[0].embed(list(paths), batch_size=16)))

    def _load(self) -> "tuple[ImageEmbedding, TextEmbedding]":
        try:
            from fastembed import ImageEmbedding, TextEmbedding
        except ImportError:
            raise SetupError("Searching pictures needs an extra. Install askrow[embeddings].") from None
        own = {half: str(self._folder / half) for half in ("vision", "text") if (self._folder / half).is_dir()}
        (vision, text), cache = _ENCODERS[self.name], str(self._folder.parent)
        try:
            return (
                ImageEmbedding(vision, cache_dir=cache, specific_model_path=own.get("vision")),
                TextEmbedding(text, cache_dir=cache, specific_model_path=own.get("text")),
            )
        except Exception as error:
            raise Unavailable(
                f"The picture model {self.name} could not be loaded from Hugging Face. Check the network, or copy its "
                f"halves to {self._folder / 'vision'} and {self._folder / 'text'}."
            ) from error
