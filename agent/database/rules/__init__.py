"""The settings that name tables and columns, checked against each reading of a schema."""
