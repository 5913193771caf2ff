"""What was taught in chat, for the commands that work with or without Redis."""

from agent.config.knowledge import Knowledge
from bot.settings.settings import Settings


def taught_in_chat(settings: Settings) -> Knowledge:
    """Nothing unless a Redis is named in settings and can be reached."""
    if "url" not in settings.redis.model_fields_set:
        return Knowledge()
    from workers.redis.connection import connect
    from workers.store.lessons import LessonStore

    with connect(settings.redis) as client:
        return LessonStore(client).latest()
