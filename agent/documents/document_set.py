"""One document set's files and pages, read into passages. A file is parsed again only when it has changed."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from agent.config.documents import DocumentSettings
from agent.core.errors import SetupError, Unavailable
from agent.core.files import digest, save
from agent.core.progress import Progress, quietly
from agent.documents.chunks import Chunk
from agent.documents.fetching import fetch, shown, too_large
from agent.documents.parsing import KINDS, UNSUPPORTED, parse, require_parsers
from agent.search.passages import Passage

_FORMAT = 2
_OTHER_DOCUMENTS = (".doc", ".odt", ".rtf", ".pages", ".epub", ".ppt", ".pptx", ".xls", ".xlsx", ".csv", ".gdoc")
"""Named as skipped, since someone will expect answers from them. Pictures and the like are passed over."""


@dataclass
class Contents:
    passages: list[Passage] = field(default_factory=list)
    documents: int = 0
    problems: list[str] = field(default_factory=list)


class DocumentSet:
    def __init__(self, name: str, settings: DocumentSettings, home: Path) -> None:
        self.name, self.settings = name, settings
        # Projects that share a home may each have a set of this name.
        self.collection = f"documents_{digest(name, str(settings.path or settings.urls))}"
        self.folder = home / "documents" / f"{self.collection}.v{_FORMAT}"
        self._max_bytes = int(settings.max_megabytes * 10**6)

    def validate(self) -> None:
        require_parsers()
        path = self.settings.path
        if path and not os.access(path, os.R_OK):
            raise SetupError(f"{path} does not exist or cannot be read. Mend `path` in [documents.{self.name}].")

    def stamp(self) -> str:
        """Changes when a file or the list of URLs does."""
        return digest(self.settings.urls, self._max_bytes, [(name, _stamp(path)) for name, path in self._files([])])

    def read(self, progress: Progress = quietly) -> Contents:
        """A folder that is missing raises, so that a failed mount does not empty the index."""
        self.validate()
        contents = Contents()
        places: list[tuple[str, Path | str]] = [*self._files(contents.problems)]
        places += ((shown(url), url) for url in self.settings.urls)
        kept = set()
        for done, (source, place) in enumerate(places):
            progress(f"Reading {self.name}", done, len(places))
            try:
                found = self._file(source, place) if isinstance(place, Path) else self._page(source, place, contents)
            except (SetupError, Unavailable) as error:
                contents.problems.append(f"Skipped: {error}")
                continue
            contents.passages += _passages(source, found)
            contents.documents += 1
            kept.add(self._copy(source))
        for stale in set(self.folder.glob("*.json")) - kept:
            with suppress(OSError):
                stale.unlink()
        return contents

    def _files(self, problems: list[str]) -> Iterator[tuple[str, Path]]:
        root = self.settings.path
        if root is None:
            return
        if root.is_file():
            yield root.name, root
            return

        def unreadable(error: OSError) -> None:
            problems.append(f"Skipped: {error.filename} cannot be read: {error.strerror}.")

        for folder, folders, names in os.walk(root, onerror=unreadable):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "node_modules")))
            for name in folders:
                if Path(folder, name).is_symlink():
                    problems.append(f"Skipped: {name} is a link to a folder. Give that folder a set of its own.")
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if path.suffix.lower() in (*KINDS, *_OTHER_DOCUMENTS):
                    yield os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace"), path

    def _file(self, source: str, path: Path) -> list[Chunk]:
        kind, stamp = KINDS.get(path.suffix.lower()), _stamp(path)
        if not kind:
            raise SetupError(UNSUPPORTED.format(source))
        try:
            if not path.is_file():
                raise SetupError(f"{source} is a broken link, or not a file.")
            # Whoever can add a file to the folder must not be able to publish any file that Askrow can read.
            if not path.resolve().is_relative_to((self.settings.path or path).resolve()):
                raise SetupError(f"{source} is a link that leaves the folder. Copy the file into it.")
            if path.stat().st_size > self._max_bytes:
                raise too_large(source, self._max_bytes)
            return self._recall(source, stamp) or self._keep(source, stamp, parse(path.read_bytes(), kind, source))
        except OSError as error:
            raise SetupError(f"{source} cannot be read: {error.strerror}.") from None

    def _page(self, source: str, url: str, contents: Contents) -> list[Chunk]:
        try:
            fetched = fetch(url, self._max_bytes)
        except Unavailable as error:
            if not (last := self._recall(source, "")):
                raise
            contents.problems.append(f"{error} Its last copy is used.")
            return last
        return self._keep(source, "", parse(fetched.content, fetched.kind, source, fetched.encoding))

    def _copy(self, source: str) -> Path:
        return self.folder / f"{digest(source)}.json"

    def _recall(self, source: str, stamp: str) -> list[Chunk]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            copy = json.loads(self._copy(source).read_bytes())
            if copy["stamp"] == stamp:
                return [Chunk(tuple(headings), page, text) for headings, page, text in copy["chunks"]]
        return []

    def _keep(self, source: str, stamp: str, found: list[Chunk]) -> list[Chunk]:
        save(self._copy(source), json.dumps({"stamp": stamp, "chunks": found}).encode())
        return found


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _passages(source: str, found: list[Chunk]) -> Iterator[Passage]:
    """The first line of each says where it stands, which is often all that names its subject."""
    title = re.sub(r"[-_\s]+", " ", PurePosixPath(source.partition("?")[0]).stem).strip()
    outermost = Counter(chunk.headings[:1] for chunk in found)
    titled = len(outermost) == 1 and () not in outermost
    for chunk in found:
        heading = " > ".join(chunk.headings if titled else (title, *chunk.headings))
        fields = {"source": source, "location": chunk.location}
        yield Passage(digest(source, chunk), f"{heading}\n{chunk.text}", fields)
