"""The settings of the agent, one module for each table of askrow.toml."""
