"""Base classes of the values that cross layers, and of settings."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen, and storable as JSON. Unknown fields are dropped, so an older process reads a newer one's records."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Section(BaseModel):
    """A table of askrow.toml. Each field's description is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)
