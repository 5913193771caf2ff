import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.manual import PAGES, ROOT, anchors, links, name_of


def _leads_somewhere(link, page):
    address = urlsplit(link)
    target = (page.parent / unquote(address.path)).resolve() if address.path else page
    if not target.exists():
        return False
    return not address.fragment or target.suffix != ".md" or unquote(address.fragment) in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not urlsplit(link).scheme and not _leads_somewhere(link, page)] == []


def test_every_page_that_the_code_names_exists():
    files = [file for folder in ("agent", "workers", "bot", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    named = {link for file in files for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text("utf-8"))}
    assert named
    assert [link for link in named if not _leads_somewhere(link, ROOT / "README.md")] == []
