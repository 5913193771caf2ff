"""Logs as one JSON object a line, on standard error. They hold ids and counts: no question, row or secret."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime

from agent.core.errors import SetupError, Unavailable
from agent.core.secrets import without_secrets
from agent.core.work import question_id
from workers.chat import ChatError

_STANDARD = {*logging.makeLogRecord({}).__dict__, "message", "asctime", "color_message", "data"}
_SECRETS = re.compile(
    r"\b(?:xox[a-z]|xapp|sk)-[\w-]{6,}|(?<=Bearer )\S+|(?<=://)[^/\s:@]*:\S*(?=@)|(?<=hooks\.slack\.com/)\S+"
    r"|(?:(?<=password=)|(?<=token=)|(?<=ticket=)|(?<=key=))[^&\s]+"
)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
            "pid": record.process,
        }
        if question := question_id.get():
            line["question"] = question
        line |= {name: value for name, value in record.__dict__.items() if name not in _STANDARD}
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = type(error).__name__
            # Any other exception's words may quote a row, so only the way to it is logged.
            if isinstance(error, SetupError | Unavailable | ChatError):
                line["reason"] = str(error)
            line["stack"] = [f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)]
        return json.dumps({name: _redacted(value) for name, value in line.items()})


def _redacted(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return value if isinstance(value, int | float | None) else _SECRETS.sub("[secret]", without_secrets(str(value)))


def configure() -> None:
    """Askrow's own events, and other libraries' warnings."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("agent", "workers", "bot"):
        logging.getLogger(package).setLevel(logging.INFO)
    # Its warnings quote the SQL that it could not parse, values and all.
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
