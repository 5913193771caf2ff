"""The `[teams]` table."""

from pydantic import Field, SecretStr

from agent.values import Section


class TeamsSettings(Section):
    client_id: str = Field("", description="The bot's application (client) id. Setting it turns Teams on.")
    client_secret: SecretStr | None = Field(None, description="A client secret of that application.")
    tenant_id: str = Field("", description="Your directory (tenant) id. Messages from other tenants are refused.")
    service_hosts: tuple[str, ...] = Field(
        ("smba.trafficmanager.net",),
        description="The hosts that a message may name as its `serviceUrl`. The bot's token is sent to no others.",
    )
