"""The local chat page and its strict stand-in for Slack."""
