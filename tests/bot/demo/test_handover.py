import os
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.demo.handover import hand_over
from bot.settings.loading import load_settings
from bot.settings.settings import Settings


@settings(max_examples=30)
@given(text=st.text(st.sampled_from("${}A\"'\\\n\t\x7fé😀 #=.")))
def test_children_read_the_same_settings_and_no_others(tmp_path, text):
    ours = Settings.model_validate(
        {
            "home": tmp_path,
            "databases": {"hr": {"url": "postgresql://me:hunter${2}@localhost/hr", "personal": ["people.pay"]}},
            "roles": {"the.finance team": {"contact": f"<{text}>", "rows": {"hr.people": "unit = 'x'"}}},
            "models": {"small": {"model": "ollama:small", "tools": False, "input_price": 1e-7}},
        }
    )
    file = tmp_path / "handed.toml"
    with patch.dict(os.environ, SLACK_APP_TOKEN="xapp-real", ASKROW_DATABASE_URL="sqlite:///other.db"):
        env = hand_over(ours, file)
    with patch.dict(os.environ, env, clear=True):
        assert load_settings().model_dump() == ours.model_dump()
    assert "hunter" not in file.read_text()
