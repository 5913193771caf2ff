"""The `[privacy]` table."""

from pydantic import Field

from agent.core.values import Section


class PrivacySettings(Section):
    masking: bool = Field(
        True,
        description="Replace personal values with placeholders in all that goes to a model. "
        "Turn it off only if you host every model yourself, the embedding model included.",
    )
