"""The `[slack]` table."""

from pydantic import Field, SecretStr

from agent.core.values import Section


class SlackSettings(Section):
    bot_token: SecretStr | None = Field(None, description="The app's bot token, `xoxb-…`. Setting it turns Slack on.")
    signing_secret: SecretStr | None = Field(
        None, description="Proves that a request to `/slack/events` came from Slack. Not needed in Socket Mode."
    )
    app_token: SecretStr | None = Field(
        None,
        description="An app-level token, `xapp-…`. If set, events come by Socket Mode and no public URL is needed.",
    )
    api_url: str = Field("https://slack.com/api/", description="Where Slack's Web API is.")
