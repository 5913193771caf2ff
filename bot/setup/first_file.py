"""The askrow.toml that `askrow init` writes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from agent.config.databases import DatabaseSettings, DefaultFilterSettings
from agent.core.errors import SetupError
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import ColumnId
from agent.pii.personal import PersonalColumns
from bot.settings.locations import anchored_url, database_file, database_name
from bot.settings.toml_file import quoted
from bot.setup.proposal import Proposal, propose
from bot.setup.sensitive import hiding, lost_views, sensitive_columns

# Up to the last @ before the options, since people leave an @ in a password unescaped.
_PASSWORD = re.compile(r"(?<=://)([^:/]*:)[^@]+(?:@[^@?]*)*(?=@)")
_SECRET_OPTION = re.compile(r"(?<=[?&])(\w*(?:pass|pwd|secret|token|key|credential|odbc_connect)\w*)=[^&]*", re.I)

_TEMPLATE = """\
# Askrow's settings. Check them with `askrow doctor`. Every setting is in docs/reference.md.
# Keep secrets out of this file: ${{NAME}} stands for a variable, set in the environment or in .env.

# The provider's key is read from its usual variable, such as OPENAI_API_KEY.
# model = "openai:gpt-5.4-mini"

[databases.{name}]
# Use an account that can only read.
url = {url}
{proposed}
# Tables and columns that nobody can read through Askrow. Passwords and tokens are left out already.
# deny = ["audit_*"]

# Personal values are kept from the model. `askrow doctor` lists the columns that were detected; correct it here.
# personal = ["table.column"]
# not_personal = ["table.column"]

# Free text that a model may read to find themes, with the personal details inside it masked.
# free_text = ["tickets.description"]

# What the names do not say. Comments in the database are used too.
# descriptions = {{ "table.column" = "In cents, before tax." }}

# The first role that lists the asker applies, and `everyone` applies to the rest.
# [roles.finance]
# members = ["ana@example.com", "U012AB3CD"]
# channels = ["C024BE91L"]  # where this role's answers may be posted openly

[roles.everyone]
# Masking keeps values from the model, but not from colleagues. Nobody outside another role can read what is hidden.
hide = [{hidden}]
# contact = "#data-help"  # whom a refusal tells people to ask
"""


@dataclass(frozen=True)
class Written:
    tables: int
    hidden: Mapping[ColumnId, str]
    variables: tuple[str, ...]
    """Those that stand in the file for the URL's secrets."""
    warnings: list[str]
    proposal: Proposal


def write_first_file(path: Path, url: str, dbt: Path | None = None) -> Written:
    """Writes nothing unless the database can be read."""
    taken = SetupError(f"{path} exists, and is left as it is. Edit it, or name another file with --config.")
    if path.exists():
        raise taken
    url = anchored_url(url, Path.cwd())
    name = database_name(url)
    with closing(Databases({name: DatabaseSettings.model_validate({"url": url})}, {})) as databases:
        tables = databases[name].schema(UNRESTRICTED).tables
        if not tables:
            raise SetupError(f"The database {name} shows no tables. Check the URL and the account's grants.")
        hidden = sensitive_columns(databases, PersonalColumns(databases), UNRESTRICTED)
        warnings = [*databases[name].account_warnings(), *lost_views(databases, hiding(Rights(), hidden))]
        proposal = propose(databases[name], dbt)
    proposed = "".join(_proposed(proposal, path.absolute().parent))
    public_url, variables = without_secrets(_relative(url, path.absolute().parent))
    rules = "".join(f"\n    {quoted(_as_written(column.label))},  # {kind}" for column, kind in hidden.items())
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(
                _TEMPLATE.format(name=name, url=quoted(public_url), proposed=proposed, hidden=rules and rules + "\n")
            )
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}. Name another file with --config.") from None
    return Written(len(tables), hidden, variables, [*warnings, *proposal.warnings], proposal)


def _proposed(proposal: Proposal, folder: Path) -> Iterator[str]:
    def text(value: str) -> str:
        return quoted(_as_written(value))

    def in_full(one: DefaultFilterSettings) -> str:
        return f"{{ keep = {text(one.keep)}, follow = {str(one.follow).lower()} }}"

    if manifest := proposal.manifest:
        relative = manifest.relative_to(folder) if manifest.is_relative_to(folder) else manifest
        yield "\n# Descriptions, joins, lineage, metrics and deprecation come from dbt. Keep this file current.\n"
        yield f"dbt_manifest = {text(relative.as_posix())}\n"
    lists = (
        ("allow", proposal.layers.allow, "Only these tables are used. The raw and staging copies are left out."),
        ("preferred", proposal.layers.preferred, "The marts, which are used before other tables that hold the same."),
    )
    for setting, names, remark in lists:
        if names:
            yield f"\n# {remark}\n{setting} = [\n" + "".join(f"    {text(name)},\n" for name in names) + "]\n"
    filters = {
        name: text(each[0].keep) if all(one.follow for one in each) else f"[{', '.join(map(in_full, each))}]"
        for name, each in proposal.filters.items()
    }
    views = {name: text(cure) for name, cure in proposal.unfiltered.items()}
    tables = (
        ("default_filters", filters, "Other rows count only if asked for. So do those that point to them (`follow`)."),
        ("deprecated", views, "Those filters cannot reach into these views, so answers avoid them."),
    )
    for setting, entries, remark in tables:
        if entries:
            yield f"\n# {remark}\n"
            yield from (f"{setting}.{text(name)} = {value}\n" for name, value in entries.items())


def without_secrets(url: str) -> tuple[str, tuple[str, ...]]:
    """The URL with a variable in place of each secret, and those variables."""
    variables = []

    def placeholder(before: str, what: str) -> str:
        variables.append(f"DATABASE_{what.upper()}")
        return f"{before}${{{variables[-1]}}}"

    url = _SECRET_OPTION.sub(lambda option: placeholder(f"{option[1]}=", option[1]), _as_written(url))
    if not database_file(url):
        url = _PASSWORD.sub(lambda user: placeholder(user[1], "password"), url, count=1)
    return url, tuple(dict.fromkeys(variables))


def _as_written(text: str) -> str:
    return text.replace("${", "$${")


def _relative(url: str, folder: Path) -> str:
    """So that the folder can be moved, or mounted in a container."""
    return url.replace(f":///{folder}/", ":///", 1) if database_file(url) else url
