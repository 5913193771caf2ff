import os

import pytest

from tests.support.providers import Provider


@pytest.fixture(autouse=True)
def _no_cloud_identity(monkeypatch, tmp_path):
    """No SDK reads the developer's credentials, or asks a metadata address for some."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "GEMINI_", "AZURE_")):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIATEST")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    with Provider() as server:
        yield server


@pytest.fixture
def other():
    with Provider() as server:
        yield server
