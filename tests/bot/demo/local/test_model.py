"""Choosing and setting up the model. A small file on a loopback hub and a fake Ollama replace the gigabytes."""

import hashlib
import os
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from agent.core.errors import Cancelled, SetupError
from agent.core.progress import quietly
from bot.demo.local import smollm
from bot.demo.local.download import HubFile
from bot.demo.local.model import LocalModel, chosen_model
from bot.demo.local.ollama import Ollama
from bot.settings.settings import Settings


def gguf(template, pre_tokeniser):
    def text(content):
        return struct.pack("<Q", len(content)) + content

    pairs = ((b"tokenizer.chat_template", template), (b"tokenizer.ggml.pre", pre_tokeniser))
    return b"GGUF" + b"".join(text(key) + struct.pack("<I", 8) + text(value) for key, value in pairs) + bytes(5000)


WEIGHTS = gguf(b"{{ x }}", b"default")


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        content = self.server.content
        self.send_response(403 if content is None else 206 if start else 200)
        self.send_header("Content-Length", str(len((content or b"")[start:])))
        self.end_headers()
        self.wfile.write((content or b"")[start:])


@pytest.fixture
def hub(tmp_path, monkeypatch):
    ollama = tmp_path / "bin" / "ollama"
    ollama.parent.mkdir()
    ollama.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).parents[3]}/support/fake_ollama.py"\n')
    ollama.chmod(0o755)
    monkeypatch.setenv("PATH", f"{ollama.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(smollm, "FILES", (HubFile("weights", len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest()),))
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 1000)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.starts, server.content = [], WEIGHTS
        url = f"http://127.0.0.1:{server.server_port}/weights"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *parts, **more: url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_settings_come_before_a_key_and_a_key_before_the_local_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-key")
    with chosen_model(Settings(home=tmp_path, model="ollama:mine"), quietly) as settings:
        assert settings.model == "ollama:mine"
    with chosen_model(Settings(home=tmp_path), quietly) as settings:
        assert settings.model.startswith("openai:")
    said = capsys.readouterr()
    assert "ollama:mine" in said.err and "because OPENAI_API_KEY is set" in said.err
    assert "sk-test-key" not in said.err and not said.out
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_download_resumes_and_leaves_only_the_mended_model(tmp_path, hub):
    def interrupt(task, done, total):
        if done >= 2000:
            raise Cancelled

    folder = tmp_path / "model"
    with pytest.raises(Cancelled):
        smollm.ensure(folder, interrupt)
    store = smollm.ensure(folder, quietly)
    assert hub.starts == [0, 2000]
    [kept] = [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size >= 1000 and not path.suffix]
    assert kept.is_relative_to(store)
    assert kept.read_bytes() == gguf(b"{{ x }} ", b"smollm")


def test_two_starts_at_once_download_once(tmp_path, hub):
    with ThreadPoolExecutor() as pool:
        stores = set(pool.map(lambda _: smollm.ensure(tmp_path / "model", quietly), range(2)))
    assert (len(stores), hub.starts) == (1, [0])


@pytest.mark.parametrize(
    ("content", "says"),
    [(None, "Could not download.*403.*HF_ENDPOINT"), (WEIGHTS[::-1], "did not arrive intact")],
    ids=["refused", "damaged"],
)
def test_a_failed_download_is_explained_and_the_next_try_works(tmp_path, hub, content, says):
    hub.content = content
    with pytest.raises(SetupError, match=says):
        smollm.ensure(tmp_path / "model", quietly)
    hub.content = WEIGHTS
    assert smollm.ensure(tmp_path / "model", quietly).is_dir()


def test_a_full_disk_is_reported_before_the_download(tmp_path, hub, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(SetupError, match=r"GB of disk.*ASKROW_HOME"):
        smollm.ensure(tmp_path / "model", quietly)
    assert hub.starts == []


def test_ask_uses_the_server_of_a_running_demo(tmp_path, hub):
    settings = Settings(home=tmp_path / "home")
    with LocalModel(settings.home) as local:
        demo = local.used_in(settings, local.ollama)
        [model] = demo.models.values()
        server = Ollama(int(model.base_url.rpartition(":")[2]))
        assert server.models() is None and not local.is_set_up
        local.serve(quietly)
        local.share()
        with chosen_model(Settings(home=settings.home, budget={"seconds": 9}), quietly) as ask:
            assert (ask.models, ask.budget.seconds) == (demo.models, 9)
        assert server.models() == [smollm.NAME]
    assert server.models() is None
    assert model.tools is False
    assert demo.budget.seconds > settings.budget.seconds
