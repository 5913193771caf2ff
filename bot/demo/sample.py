"""The sample company as a folder that any command can use: its database, its handbook and its settings."""

import shutil
import tomllib
from importlib.util import find_spec
from pathlib import Path

from agent.core.errors import SetupError
from bot.demo import company
from bot.settings.loading import FILE_NAME
from bot.settings.locations import anchored_url
from bot.settings.settings import Settings

DATABASE = "company.sqlite"

_SOURCE = Path(__file__).parent
_HANDBOOK = """
[documents.handbook]
path = "handbook"
description = "Leave, expenses, returns and IT"
"""
_REWRITTEN = (
    "# `askrow demo` writes this file anew at each start. `askrow demo --sample-to FOLDER` makes one to edit.\n\n"
)


def write_own_copy(folder: Path) -> None:
    """For the demo itself, which always has the settings of this release."""
    company.create(folder / DATABASE)
    shutil.copytree(_SOURCE / "handbook", folder / "handbook", dirs_exist_ok=True, copy_function=shutil.copyfile)
    (folder / FILE_NAME).write_text(_REWRITTEN + _settings_text(), encoding="utf-8")


def write_copy(folder: Path) -> list[Path]:
    """For a person to edit. The database is brought up to today. Gives what was there already and is left as it is."""
    database, handbook, file = folder / DATABASE, folder / "handbook", folder / FILE_NAME
    try:
        if database.exists() and not company.is_sample(database):
            raise SetupError(f"{database} is not the sample company, so it is left alone. Name another folder.")
        kept = [path for path in (file, handbook) if path.exists()]
        company.create(database)
        if handbook not in kept:
            shutil.copytree(_SOURCE / "handbook", handbook, copy_function=shutil.copyfile)
        if file not in kept:
            file.write_text(_settings_text(), encoding="utf-8")
    except OSError as error:
        raise SetupError(f"Cannot write in {folder}: {error.strerror}. Name another folder.") from None
    return kept


def with_sample(settings: Settings, folder: Path) -> Settings:
    """With the company in `folder`. What the person's own settings define comes first."""
    content = tomllib.loads(_settings_text())
    content["databases"]["company"]["url"] = anchored_url(DATABASE, folder.absolute())
    for documents in content.get("documents", {}).values():
        documents["path"] = folder.absolute() / documents["path"]
    sample = Settings.model_validate(content)
    answers = sample.answers.model_copy(update=settings.answers.model_dump(exclude_unset=True))
    merged = {name: getattr(sample, name) | getattr(settings, name) for name in content if name != "answers"}
    return settings.model_copy(update=merged | {"answers": answers})


def tour() -> tuple[str, ...]:
    """Questions in the order in which to try them. Each is a saved question or an exact form, and needs no model."""
    forecast = ("Forecast revenue for the next 3 months",) if find_spec("statsforecast") else ()
    return (
        "Who is the manager of Scyara?",
        "What was revenue by channel last quarter?",
        "Why did revenue fall last month?",
        *forecast,
        "Send me a monthly digest of revenue, tickets and satisfaction",
    )


def suggestions(settings: Settings) -> tuple[str, ...]:
    """Further questions, most of which need a model."""
    return (
        "Which product category grew the most this year vs last?",
        "Which product has the highest return rate?",
        "How many customers are in Vancuver?",
        "Find me something light for running, under $150",
        *["How many days of vacation do I get?"] * bool(settings.documents),
    )


def _settings_text() -> str:
    reads_documents = all(map(find_spec, ("bs4", "docx", "pypdf")))
    return (_SOURCE / "company.toml").read_text(encoding="utf-8") + _HANDBOOK * reads_documents
