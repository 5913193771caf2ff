"""Tools for programs and for other agents' models. None of them calls a model."""
