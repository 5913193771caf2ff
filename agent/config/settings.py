"""Everything that the agent can be configured with."""

import os
from pathlib import Path

from pydantic import Field

from agent.config.answers import AnswerSettings
from agent.config.databases import DatabaseSettings, RoleSettings
from agent.config.documents import DocumentSettings
from agent.config.knowledge import KnowledgeSettings
from agent.config.metrics import MetricSettings
from agent.config.models import ModelSettings, RouterSettings
from agent.config.names import NameSettings
from agent.config.privacy import PrivacySettings
from agent.config.products import CatalogueSettings
from agent.config.search import WeaviateSettings
from agent.core.budget import BudgetSettings


def _default_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "askrow"


class AgentSettings(KnowledgeSettings):
    home: Path = Field(
        default_factory=_default_home,
        description="Folder for the embedded index and downloads. By default, `askrow` in the user's cache folder.",
    )
    model: str = Field("", description="The chat model, as `provider:model`. For several, use `[models.NAME]`.")
    embeddings: str = Field("local", description="The embedding model: `local`, `none` or `provider:model`.")
    databases: dict[str, DatabaseSettings] = Field({}, description="The databases that people can ask about.")
    metrics: dict[str, MetricSettings] = Field({}, description="Figures that are defined once, and sliced by code.")
    documents: dict[str, DocumentSettings] = Field({}, description="Sets of documents that people can ask about.")
    catalogues: dict[str, CatalogueSettings] = Field({}, description="Tables whose rows are searched by meaning.")
    roles: dict[str, RoleSettings] = Field(
        {}, description="Who may see what. The first role that lists the asker applies."
    )
    models: dict[str, ModelSettings] = Field({}, description="Chat models for the router to choose between.")
    router: RouterSettings = Field(default_factory=RouterSettings, description="How a model is chosen for each step.")
    budget: BudgetSettings = Field(default_factory=BudgetSettings, description="What one question may use.")
    answers: AnswerSettings = Field(default_factory=AnswerSettings, description="The conventions that answers follow.")
    names: NameSettings = Field(default_factory=NameSettings, description="Which stored values can be looked up.")
    privacy: PrivacySettings = Field(default_factory=PrivacySettings, description="What is kept from models.")
    weaviate: WeaviateSettings = Field(default_factory=WeaviateSettings, description="The index that workers share.")
