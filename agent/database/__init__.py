"""The one way to a database: connections, schema, guard, rights and execution."""
