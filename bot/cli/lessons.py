"""`askrow lessons`."""

import json
from pathlib import Path

import click
import tomli_w
from pydantic import TypeAdapter, ValidationError

from agent.core.errors import SetupError
from bot.cli.options import with_settings
from bot.cli.terminal import err
from bot.settings.settings import Settings
from bot.settings.toml_file import read_toml
from workers.redis.connection import connect, reaching_redis
from workers.store.lessons import Lessons, LessonStore


@click.command("lessons")
@click.option(
    "--import", "source", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Add an export's."
)
@click.option("--eval", "as_eval", is_flag=True, help="Print the verified answers as JSONL for `askrow eval`.")
@with_settings
def command(settings: Settings, source: Path | None, as_eval: bool) -> None:
    """Print the queries, terms and rules that curators have taught in chat, as TOML to keep in git."""
    if source and as_eval:
        raise click.UsageError("Give --import or --eval, not both.")
    new = _read(source) if source else None
    with reaching_redis(), connect(settings.redis) as client:
        store = LessonStore(client)
        if new:
            store.add(new)
            err.print(f"Imported. Queries: {len(new.queries)}, terms: {len(new.terms)}, rules: {len(new.rules)}.")
            return
        lessons = store.read()
    if as_eval:
        for _, example in sorted(lessons.examples.items()):
            click.echo(json.dumps(example.model_dump()))
        return
    # Sorted, so that an export differs from the last one only by what was taught since.
    content = json.loads(json.dumps(lessons.model_dump(exclude_defaults=True), sort_keys=True))
    click.echo(tomli_w.dumps({"version": lessons.version, **content}, multiline_strings=True).encode(), nl=False)


def _read(path: Path) -> Lessons:
    content, known = read_toml(path), Lessons().version

    def refusal(key: str, cure: str) -> SetupError:
        return SetupError(f"Nothing was imported from {path}, because of `{key}`. {cure}")

    try:
        version = TypeAdapter(int).validate_python(content.get("version", known))
    except ValidationError:
        version = 0
    if version > known:
        raise refusal("version", "It was written by a newer Askrow: upgrade this one.")
    if version < 1:
        raise refusal("version", f"Write version = {known}.")
    try:
        return Lessons.model_validate(content | {"version": version})
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal(".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ") + ".") from None
