"""Imported by the fork server: what each worker would load before it forks, done once for all of them."""

from bot.preloading import preload
from bot.settings.settings import Settings

preload(
    Settings.model_validate({"embeddings": "none", "models": {"none": {"model": "openai:none", "api_key": "none"}}})
)
