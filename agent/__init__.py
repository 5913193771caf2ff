"""How a question becomes an answer. Knows no chat platform and no queue."""
