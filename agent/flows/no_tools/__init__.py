"""The flow for a model that cannot call tools. Only here do rules stand in for judgement."""
