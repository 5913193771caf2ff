"""What a model needs to know about the database to answer one question."""
