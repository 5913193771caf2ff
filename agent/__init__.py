"""How a question becomes an answer. Knows no chat platform and no queue."""

import os

# Both libraries report to their makers by default, and read these variables when they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
