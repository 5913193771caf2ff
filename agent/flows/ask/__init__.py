"""The flow for a model that can call tools. Investigations and schedules share its prompt and its writing."""
