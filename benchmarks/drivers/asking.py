"""The command's own path, in this process."""

from pathlib import Path
from typing import Any

from agent.core.question import Asker
from bot.cli.why import explain, why_json
from bot.settings.settings import Settings


def ask(database: Path, figure: str, during: str, against: str = "") -> dict[str, Any]:
    """The JSON that `askrow why` prints. It is given no time column and no dimensions."""
    url = f"{'duckdb' if database.suffix == '.duckdb' else 'sqlite'}:///{database}"
    settings = Settings.model_validate({"home": database.parent / "home", "databases": {"db": {"url": url}}})
    return why_json(explain(settings, Asker(), figure, during, against))


def slices(answer: dict[str, Any]) -> list[dict[str, str]]:
    return [{name: str(value) for name, value in each["where"].items()} for each in answer["drivers"]]
