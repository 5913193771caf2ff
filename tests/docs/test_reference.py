from bot.settings.settings import Settings
from bot.settings.shape import every_setting
from docs.make_reference import PAGE, reference


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "Run: python -m docs.make_reference"


def test_every_setting_is_described():
    assert [place for place, field in every_setting(Settings) if not field.description] == []
