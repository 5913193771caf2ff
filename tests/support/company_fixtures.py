import pytest


@pytest.fixture(scope="session")
def company_url(tmp_path_factory):
    """The demo's sample database. All tests share it, so none may change it."""
    from bot.demo.company import create

    path = create(tmp_path_factory.mktemp("company") / "company.sqlite")
    path.chmod(0o444)
    return f"sqlite:///{path}"
