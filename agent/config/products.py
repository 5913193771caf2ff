"""The `[catalogues.NAME]` tables of askrow.toml."""

import re
from pathlib import Path

from pydantic import Field, field_validator

from agent.core.values import Section


class CatalogueSettings(Section):
    table: str = Field(min_length=1, description="The table or view that has one row for each product.")
    text: tuple[str, ...] = Field(
        min_length=1,
        description="The columns that are searched by meaning, the product's name first. The others become filters.",
    )
    database: str = Field("", description="The database that holds the table, if several have one of that name.")
    key: str = Field(
        "", description="The column that tells rows apart. By default the primary key, else `id` or `sku`."
    )
    description: str = Field("", description="What the catalogue holds, in a few words for the model.")
    show: tuple[str, ...] = Field(
        (), description="The columns of a result. By default the name, the price, the stock and a few short ones."
    )
    image: str = Field("", description="The column that holds each product's picture, as a URL or a relative path.")
    image_url: str = Field(
        "",
        description="The URL that pictures lie under. Relative paths start there, and no other URL is ever fetched.",
    )
    image_folder: Path | None = Field(None, description="A folder to index pictures from, in place of `image_url`.")
    image_model: str = Field(
        "",
        description="A model that embeds pictures and text alike, such as `Qdrant/clip-ViT-B-32`. "
        "With it, pictures are searched too.",
    )

    @field_validator("image_url")
    @classmethod
    def _web_address(cls, given: str) -> str:
        if given and not re.fullmatch("https?://[^/].*", given):
            raise ValueError("write an address that starts with https:// or http://. For a folder, set image_folder")
        return given
