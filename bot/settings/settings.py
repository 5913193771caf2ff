"""All the settings."""

from pydantic import Field, ValidationInfo, field_validator

from agent.config.settings import AgentSettings
from bot.api.settings import ApiSettings
from bot.slack.settings import SlackSettings
from bot.teams.settings import TeamsSettings
from workers.settings import (
    AccessSettings,
    AuditSettings,
    RedisSettings,
    TeachingSettings,
    TraceSettings,
    WorkerSettings,
)


class Settings(AgentSettings):
    redis: RedisSettings = Field(default_factory=RedisSettings, description="Where queues and threads are kept.")
    workers: WorkerSettings = Field(default_factory=WorkerSettings, description="The queue and its limits.")
    access: AccessSettings = Field(default_factory=AccessSettings, description="Who may ask at all.")
    audit: AuditSettings = Field(default_factory=AuditSettings, description="The record of who asked what.")
    traces: TraceSettings = Field(default_factory=TraceSettings, description="OpenTelemetry traces.")
    teaching: TeachingSettings = Field(default_factory=TeachingSettings, description="Who may teach Askrow from chat.")
    slack: SlackSettings = Field(default_factory=SlackSettings, description="The Slack app.")
    teams: TeamsSettings = Field(default_factory=TeamsSettings, description="The Microsoft Teams app.")
    api: ApiSettings = Field(default_factory=ApiSettings, description="The HTTP API, and MCP over HTTP.")

    @field_validator("api")
    @classmethod
    def _with_known_roles(cls, api: ApiSettings, info: ValidationInfo) -> ApiSettings:
        for name, key in api.keys.items() if "roles" in info.data else ():
            if key.role not in ("", "everyone", *info.data["roles"]):
                raise ValueError(f"The key {name} names the role {key.role}, and there is no [roles.{key.role}]")
        return api

    @property
    def members(self) -> list[str]:
        """The people and user groups that settings name, as a role's members or as curators."""
        return [*(member for role in self.roles.values() for member in role.members), *self.teaching.curators]
