"""Finds the manifests of the dbt projects in and around a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from agent.core.errors import SetupError
from agent.text.files import read_text

PROJECT_FILE = "dbt_project.yml"
_MANIFEST = "manifest.json"
_NOT_OWN = ("dbt_packages", "dbt_modules", "node_modules", "site-packages")


def manifest_of(given: Path) -> Path:
    """Where it is, or would be, for a project's folder, its dbt_project.yml, its target folder or the file itself."""
    given = given.expanduser().absolute()
    folder = given.parent if given.name == PROJECT_FILE else given
    if not folder.is_dir():
        return given
    if not (folder / PROJECT_FILE).exists() and (folder / _MANIFEST).exists():
        return folder / _MANIFEST
    return folder / (os.environ.get("DBT_TARGET_PATH") or _target_path(folder)) / _MANIFEST


def projects_around(folder: Path) -> list[Path]:
    """The nearest first: where dbt itself would look, and two levels down."""
    named = [Path(path) for path in [os.environ.get("DBT_PROJECT_DIR")] if path]
    found = (one.absolute() for one in (*named, folder, *folder.parents, *_below(folder, 2)))
    return list(dict.fromkeys(one for one in found if os.path.isfile(one / PROJECT_FILE)))  # noqa: PTH113 - it never raises.


def loose_manifests(folder: Path) -> list[Path]:
    """Copies without their project, as a deployment has them. Other programs use the name too."""
    return [path for path in (folder / _MANIFEST, folder / "target" / _MANIFEST) if path.is_file()]


def _below(folder: Path, levels: int) -> Iterator[Path]:
    with suppress(OSError):
        inner = sorted(
            one for one in folder.iterdir() if one.name not in _NOT_OWN and one.name[0] != "." and one.is_dir()
        )
        yield from inner
        for one in inner if levels > 1 else ():
            yield from _below(one, levels - 1)


def _target_path(folder: Path) -> str:
    with suppress(SetupError, yaml.YAMLError, AttributeError):
        path = yaml.safe_load(read_text(folder / PROJECT_FILE)).get("target-path")
        if isinstance(path, str) and "{{" not in path:
            return path
    return "target"
