"""How people reach Askrow: Slack, Teams, the local chat page and the terminal."""
