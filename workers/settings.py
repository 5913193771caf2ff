"""Settings of the queue, of who is served, and of the audit trail."""

from pydantic import Field, SecretStr

from agent.core.values import Section


class RedisSettings(Section):
    url: SecretStr = Field(
        SecretStr("redis://localhost:6379/0"),
        description="The Redis that holds questions, threads and the audit trail: "
        "`redis://…`, `rediss://…` or `redis+sentinel://…`.",
    )
    hash_tag: str = Field(
        "",
        pattern=r"^[A-Za-z0-9_-]{0,40}$",
        description="For a clustered Redis: a word that keeps all of this installation's keys on one node.",
    )
    min_replicas: int = Field(
        0, ge=0, description="How many replicas must hold a question before it is acknowledged, and each later step."
    )

    @property
    def key_prefix(self) -> str:
        return f"askrow:{{{self.hash_tag}}}:" if self.hash_tag else "askrow:"


class WorkerSettings(Section):
    concurrency: int = Field(32, ge=1, description="How many questions one worker answers at once.")
    placeholder_seconds: float = Field(
        1.5, ge=0, description="An answer slower than this first shows a status, or a placeholder where there is none."
    )
    mention_seconds: float = Field(
        10, ge=0, description="In Teams, an answer slower than this is followed by a mention of the person who asked."
    )
    lease_seconds: float = Field(
        15, ge=2, description="How long a worker may be silent before another takes over its question."
    )
    outage_seconds: float = Field(
        30, ge=0, description="How long a question waits for a database or model that is down, before it says so."
    )
    rate_limit_seconds: float = Field(
        1800, ge=0, description="How long a question waits for its turn under a model's rate limit, before it says so."
    )
    thread_days: float = Field(7, gt=0, description="How long a quiet thread takes follow-ups and its buttons work.")
    questions_per_minute: int = Field(30, ge=1, description="Most questions from one person in a minute.")
    queue_depth: int = Field(
        1000, ge=1, description="New questions are refused while this many are waiting. One person gets half."
    )
    daily_tokens: int = Field(
        20_000_000, ge=0, description="Most model tokens for all queued questions in a UTC day. 0 means no limit."
    )
    refresh_minutes: float = Field(
        60, ge=0, description="How often workers refresh the schema and the search index. 0 means never."
    )

    @property
    def thread_seconds(self) -> int:
        return max(1, round(self.thread_days * 86_400))


class TraceSettings(Section):
    endpoint: str = Field(
        "",
        pattern=r"^(https?://[^/\s]+\S*)?$",
        description="An OpenTelemetry collector's address for OTLP over HTTP, such as `http://collector:4318`.",
    )


class AccessSettings(Section):
    guests: bool = Field(False, description="Answer the workspace's guests.")
    outsiders: bool = Field(False, description="Answer people from other organisations.")
    shared_channels: bool = Field(False, description="Answer in channels that are shared with other organisations.")
    require_mention: bool = Field(
        False,
        description="Keep every message that does not mention the bot from the model, follow-ups included. "
        "Direct messages, buttons and exact forms that need no model, such as `stop`, still work.",
    )


class AuditSettings(Section):
    days: float = Field(90, gt=0, description="How long the audit trail and the list of failed questions are kept.")


class TeachingSettings(Section):
    curators: tuple[str, ...] = Field(
        (),
        description="Who may `review`, verify, correct and `teach`: user ids, e-mail addresses and Slack user groups.",
    )
    channels: dict[str, str] = Field(
        {},
        description="By platform (`slack`, `teams`), the id of the channel that hears of wrong answers.",
    )
