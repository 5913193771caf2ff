"""Who may be answered, and how each message reaches a chat platform once."""
