"""One small module per engine: how to connect, read the schema, stay read-only and stop a query."""
