"""The ways of a question. Only flows hold the run's context."""
