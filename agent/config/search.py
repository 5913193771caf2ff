"""Settings of the shared search index."""

from pydantic import Field, SecretStr

from agent.core.values import Section


class WeaviateSettings(Section):
    url: str = Field(
        "", description="Address of Weaviate's HTTP API, such as `http://weaviate:8080`. Unset: the embedded index."
    )
    grpc_url: str = Field(
        "",
        description="Address of its gRPC API; `https://` means TLS. Unset: Weaviate Cloud's, or port 50051 of `url`.",
    )
    api_key: SecretStr = Field(SecretStr(""), description="API key, if the server asks for one.")
    seconds: float = Field(2, gt=0, description="How long a lookup waits before the question goes on without it.")
