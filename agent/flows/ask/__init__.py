"""The flow for a model that can call tools."""
