"""Base classes of the values that cross layers, and of settings."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen, and storable as JSON.

    A value that was read from a newer release's record may carry unknown fields in `model_extra`, to be stored again.
    They count for nothing else: they are not compared, and `model_dump` and `model_dump_json` leave them out.
    """

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in type(self).model_fields)


class Section(BaseModel):
    """A table of askrow.toml. Each field's description is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)


class Extensible(Value):
    """Part of a record that several releases rewrite in turn. A newer one's fields are dumped again as they came."""

    model_config = ConfigDict(extra="allow")
