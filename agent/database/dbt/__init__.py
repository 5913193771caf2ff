"""A dbt project, as its manifest.json tells it."""
