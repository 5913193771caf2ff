"""The `[privacy]` table."""

from pydantic import Field

from agent.core.values import Section


class PrivacySettings(Section):
    masking: bool = Field(
        True,
        description="Replace personal values with placeholders in all that goes to a model. "
        "Turn it off only if you host every model yourself, the embedding model included.",
    )
    show_rows: bool = Field(
        True,
        description="Let a model see masked results and the values of small columns. Turn it off to keep every row "
        "from models, at the price of plainer replies.",
    )
