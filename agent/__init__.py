"""How a question becomes an answer. Knows no chat platform and no queue."""

import os

# Both libraries report to their makers by default, and read these variables when they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# NumPy reads this when it is first imported. Its threads wait for each other by spinning, which makes the reranker
# several times slower once the cores are busy, and a worker has a process for each core already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
