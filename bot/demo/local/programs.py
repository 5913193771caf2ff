"""Programs that are not Python packages: from PATH, or else installed from conda-forge with no root."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from filelock import FileLock

from agent.core.errors import SetupError


def program(name: str, package: str) -> Path:
    """The executable `name`. `package` is the conda-forge package that has it, with a version if one is needed."""
    found = shutil.which(name)
    return Path(found).absolute() if found else from_conda_forge(name, package)


def from_conda_forge(name: str, package: str) -> Path:
    """The executable of this very package, installed once for all of the user's Askrow homes."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "askrow" / "programs"
    prefix = root / re.sub(r"[^\w.]+", "-", package).strip("-")
    complete = prefix / ".complete"
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(package, prefix))
                complete.touch()
    # py-rattler's errors have no common base class.
    except Exception as error:
        raise SetupError(
            f"Could not install {name} from conda-forge into {root}: {str(error).strip() or type(error).__name__}. "
            f"Check the network and the free disk space, or install {name} yourself and put it on PATH."
        ) from error
    executable = prefix / "bin" / name
    if not executable.exists():
        raise SetupError(f"conda-forge's {package} has no {name}. Install it yourself and put it on PATH.")
    return executable


async def _install(package: str, prefix: Path) -> None:
    import rattler

    # The channel's index and the archives are larger than the program, and are not needed again.
    downloads = prefix.with_name(f"{prefix.name}.downloads")
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [package],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
