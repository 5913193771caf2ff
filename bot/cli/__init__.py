"""The `askrow` command: reads settings and wires the parts together."""
