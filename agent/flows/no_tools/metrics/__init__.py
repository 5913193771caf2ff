"""The defined metrics, for a model that cannot call tools: code lists what a question may mean, and it picks."""
