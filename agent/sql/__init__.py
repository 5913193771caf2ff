"""Pure work on SQL's text and syntax trees. Knows no schema and no connection."""
