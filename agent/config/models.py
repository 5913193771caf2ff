"""The `[models.NAME]` and `[router]` tables."""

from typing import Literal, TypeAlias

from pydantic import Field, SecretStr

from agent.core.values import Section

Step: TypeAlias = Literal["write_sql", "repair", "grade", "rewrite", "write", "read"]


class ModelSettings(Section):
    model: str = Field(
        min_length=1,
        description="`provider:model`, as LangChain spells it, such as `openai:gpt-5.4-mini`. "
        "For `azure_openai`, the model is the deployment's name.",
    )
    base_url: str = Field("", description="Address of the model's API. Empty means the provider's own variable.")
    api_key: SecretStr | None = Field(
        None,
        description="The API key. Unset means the provider's own variable, unless `base_url` names another server.",
    )
    tools: bool | None = Field(
        None, description="Whether the model can call tools. Unset means that Askrow finds out from its first call."
    )
    api: Literal["responses", "chat_completions"] | None = Field(
        None,
        description="Which of OpenAI's APIs to use. Unset means `responses` at OpenAI, and `chat_completions` "
        "where an address is set, unless the model refuses that.",
    )
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = Field(
        None,
        description="How long the model thinks. Unset means `medium` for SQL and `low` for other steps, "
        "on models that are known to take it.",
    )
    max_tokens: int = Field(
        4096,
        ge=1,
        description="Most tokens in one reply, reasoning included. Unless this is set, a model that reasons has "
        "16,384, or 32,768 from `high` effort up.",
    )
    input_price: float = Field(0, ge=0, description="Price of a million input tokens, in any one currency.")
    cached_input_price: float | None = Field(
        None, ge=0, description="Price of a million input tokens read from a cache. Unset means a tenth of the above."
    )
    output_price: float = Field(0, ge=0, description="Price of a million output tokens.")
    steps: tuple[Step, ...] = Field((), description="The steps that this model may be chosen for. Empty means all.")


class RouterSettings(Section):
    quality: float = Field(
        0.8,
        ge=0,
        le=1,
        description="With several models: 1 picks the one that is most often right, whatever it costs, "
        "and 0 the cheapest and fastest.",
    )
