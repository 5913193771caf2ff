"""The `[privacy]` table."""

from pydantic import Field

from agent.values import Section


class PrivacySettings(Section):
    masking: bool = Field(
        True,
        description="Replace personal values with stand-ins in all that goes to a model. "
        "Turn it off only if you host every model yourself, the embedding model included.",
    )
