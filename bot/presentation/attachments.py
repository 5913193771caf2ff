"""One part of an answer as a file: its table as CSV, or its chart as a picture."""

import importlib.util
import json
import logging
import subprocess
import sys
import threading
from dataclasses import dataclass

from agent.answers.charts import chart_for
from agent.core.answer import Part
from agent.core.errors import AskrowError
from agent.text.inflection import counted
from agent.text.words import words
from bot.presentation.chart_spec import specification
from bot.presentation.charts.style import Spec
from bot.presentation.spreadsheet import MAX_ROWS, to_csv
from bot.presentation.text import line
from workers.chat import AttachmentKind

logger = logging.getLogger(__name__)

_DRAWING_SECONDS = 60
_DRAWING = threading.Semaphore()
"""One renderer at a time for each process, since each takes a core and more memory than a hundred questions."""
_SCALE = 1.5
"""Sharp on dense screens, and still within the 1,024 pixels that Teams shows."""
_DRAW = (
    "import sys, vl_convert;"
    f"sys.stdout.buffer.write(vl_convert.vegalite_to_png(sys.stdin.read(), scale={_SCALE}, allowed_base_urls=[]))"
)


class NoAttachment(AskrowError):
    """The file cannot be made. The message ends a sentence to the person who wanted it."""


@dataclass(frozen=True)
class Attachment:
    filename: str
    title: str
    content: bytes


def attachment(part: Part, kind: AttachmentKind) -> Attachment:
    table = part.table
    if table is None:
        raise NoAttachment("that answer has no table to share.")
    if kind == "csv":
        rows = counted(min(len(table.rows), MAX_ROWS), "row")
        title = f"First {rows}" if table.truncated or len(table.rows) > MAX_ROWS else rows
        name = part.tables[0].rpartition(".")[2] if part.tables else ""
        return Attachment(f"{_stem(name) or 'result'}.csv", title, to_csv(table))
    chart = part.chart or chart_for(table)
    spec = specification(chart, table) if chart else None
    if spec is None:
        raise NoAttachment("that result does not suit a chart. Ask for a figure by month, or by some category.")
    title = line(spec["title"]["text"], 90) or "Chart"
    return Attachment(f"{_stem(title) or 'chart'}.png", title, draw(spec))


def draw(spec: Spec) -> bytes:
    """A PNG. The renderer holds a JavaScript engine, so it gets a process of its own and workers stay small."""
    if importlib.util.find_spec("vl_convert") is None:
        raise NoAttachment("charts are not installed here. Whoever runs Askrow can add them with askrow[charts].")
    try:
        with _DRAWING:
            return subprocess.run(
                [sys.executable, "-P", "-c", _DRAW],
                input=json.dumps(spec).encode(),
                capture_output=True,
                timeout=_DRAWING_SECONDS,
                check=True,
            ).stdout
    except (subprocess.SubprocessError, OSError) as error:
        # The renderer's own words may quote rows, so they stay out of the log.
        logger.error("chart_failed", extra={"reason": type(error).__name__})
        raise NoAttachment("drawing it failed. The CSV holds the same figures.") from error


def _stem(name: str) -> str:
    return "-".join(words(name))[:60].strip("-")
