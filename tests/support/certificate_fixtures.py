from functools import cache

import pytest


@pytest.fixture(autouse=True, scope="session")
def _root_certificates_read_once():
    """Each HTTP client would read them all again, which is a third of what a test with a model costs."""
    import httpx._transports.default
    import httpx2._transports.default

    with pytest.MonkeyPatch.context() as patch:
        for module in (httpx._transports.default, httpx2._transports.default):
            patch.setattr(module, "create_ssl_context", cache(module.create_ssl_context))
        yield
