import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="counts threads as Linux lists them")
def test_numpy_starts_no_threads_under_the_command(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    script = "import bot.cli.main, numpy, os; print(len(os.listdir('/proc/self/task')))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
