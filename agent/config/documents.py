"""The `[documents.NAME]` tables."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from agent.core.values import Section


class DocumentSettings(Section):
    path: Path | None = Field(None, description="A folder of Markdown, text, HTML, PDF and DOCX files, or one file.")
    urls: tuple[str, ...] = Field((), description="Pages and files to fetch. Links in them are not followed.")
    description: str = Field("", description="What the set covers, in a few words. It helps a model choose it.")
    roles: tuple[str, ...] = Field((), description="The roles that may read it. Empty means all.")
    max_megabytes: float = Field(20, gt=0, description="A larger file or page is skipped.")
    rerank: bool = Field(
        True, description='Order the best matches with a small local model. Never with `embeddings = "none"`.'
    )

    @field_validator("urls")
    @classmethod
    def _web_addresses(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        if not all(url.strip().lower().startswith(("http://", "https://")) for url in urls):
            raise ValueError("each must start with http:// or https://")
        return tuple(dict.fromkeys(url.strip() for url in urls))

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.path is None and not self.urls:
            raise ValueError("give `path` or `urls`")
        return self
