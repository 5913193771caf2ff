"""The values that cross every layer: a question, its answer, errors and the budget."""
