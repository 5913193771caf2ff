"""Ways to set models up and call them, for the tests of `agent.llm`."""

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel

from agent.config.models import ModelSettings, RouterSettings
from agent.core.budget import Budget, BudgetSettings
from agent.llm.models import Models
from agent.llm.prompt import Prompt

KEY = "sk-very-secret-key"
PROVIDERS = {
    "chat": {"spec": "openai:m"},
    "responses": {"spec": "openai:gpt-5.4-mini", "api": "responses"},
    "anthropic": {"spec": "anthropic:claude-sonnet-5"},
    "gemini": {"spec": "google_genai:gemini-3.5-flash"},
    "bedrock": {"spec": "bedrock:us.anthropic.claude-sonnet-5", "api_key": None},
}


class Lookup(BaseModel):
    """Look something up."""

    text: str
    formats: dict[str, int] = {}


def at(server, spec="openai:m", **more):
    return ModelSettings(**{"model": spec, "base_url": server.url, "api_key": KEY, **more})


def several(quality=0.8, paces=None, **models):
    return Models("", models, RouterSettings(quality=quality), paces=paces)


def named(spec):
    return Models(spec, {}, RouterSettings())


def budget_of(seconds):
    return Budget(BudgetSettings(seconds=seconds))


def ask(models, step="write_sql", budget=None, failed=None, messages=(), **options):
    def prompt(name, tools):
        said = messages or [SystemMessage("Be brief."), HumanMessage("Hello")]
        return Prompt(said, [Lookup] if tools else [], **options)

    return models.call(step, prompt, budget or Budget(BudgetSettings()), failed)
