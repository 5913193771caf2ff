from agent.config.models import ModelSettings
from agent.llm.providers import Endpoint


def test_only_the_budget_limits_the_wait_for_a_reply():
    timeout = Endpoint(ModelSettings(model="openai:slow", api_key="key")).client_arguments()["timeout"]
    assert timeout.read is None
    assert timeout.connect
