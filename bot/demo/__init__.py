"""The local chat page and its strict fake Slack."""
