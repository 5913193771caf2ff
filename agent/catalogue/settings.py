"""The `[catalogues.NAME]` tables of askrow.toml."""

from pydantic import Field

from agent.values import Section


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
    image_base: str = Field(
        "", description="The URL or folder that pictures lie under. Nothing outside it is read for indexing."
    )
    image_model: str = Field(
        "",
        description="A model that embeds pictures and text alike, such as `Qdrant/clip-ViT-B-32`, or its folder. "
        "With it, pictures are searched too.",
    )
