import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent.config.documents import DocumentSettings
from agent.documents import fetching
from agent.documents.document_set import DocumentSet
from tests.support.document_files import pdf
from tests.support.scripted_model import tool

PAGE = (
    200,
    {"Content-Type": "text/html; charset=iso-8859-2"},
    "<h1>Łódź</h1>Ten days. <a href=/x>x</a>".encode("iso-8859-2"),
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            while body is None and not self.server.over.wait(0.05):
                self.wfile.write(b"a")
            self.wfile.write(body or b"")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def make_site():
    sites = []

    def make(pages):
        sites.append(site := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        site.pages, site.asked, site.over, site.url = (
            pages,
            [],
            threading.Event(),
            f"http://127.0.0.1:{site.server_port}",
        )
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        return site

    yield make
    for site in sites:
        site.over.set()
        site.shutdown()
        site.server_close()


def read(home, *urls):
    return DocumentSet("web", DocumentSettings(urls=urls, max_megabytes=0.01), home).read()


def test_listed_pages_are_read_and_cited_without_their_password(make_site, tmp_path):
    site = make_site({"/old": (301, {"Location": "/new"}, b""), "/new": PAGE, "/a.pdf": (200, {}, pdf("By train."))})
    contents = read(tmp_path, site.url.replace("//", "//me:hunter2@") + "/old", f"{site.url}/a.pdf")
    assert [each.fields for each in contents.passages] == [
        {"source": f"{site.url}/old", "location": "Łódź"},
        {"source": f"{site.url}/a.pdf", "location": "page 1"},
    ]
    assert site.asked == ["/old", "/new", "/a.pdf"]


def test_limits_skip_a_page_and_the_rest_goes_on(make_site, tmp_path):
    other = make_site({"/": PAGE})
    bad = {
        "/loop": ((302, {"Location": "/loop"}, b""), "more than 5 times"),
        "/away": ((302, {"Location": other.url}, b""), "another site"),
        "/big.txt": ((200, {}, b"a" * 20_000), "over the limit of 0.01 MB"),
        "/logo": ((200, {"Content-Type": "image/png"}, b"x"), "is not Markdown"),
        "/private": ((403, {}, b""), "403 Forbidden"),
    }
    site = make_site({path: page for path, (page, _) in bad.items()} | {"/": PAGE})
    contents = read(tmp_path, *(site.url + path for path in site.pages))
    assert (contents.documents, other.asked) == (1, [])
    for problem, (path, (_, cause)) in zip(contents.problems, bad.items(), strict=True):
        assert path in problem and cause in problem


def test_a_page_that_never_ends_is_given_up(make_site, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "TIMEOUT_SECONDS", 0.5)
    site = make_site({"/a.txt": (200, {}, None)})
    assert "did not arrive" in read(tmp_path, f"{site.url}/a.txt").problems[0]


def test_an_outage_keeps_the_last_copy_and_a_removal_does_not(make_site, tmp_path):
    site = make_site({"/": PAGE})
    before = read(tmp_path, site.url).passages
    site.pages["/"] = 503, {}, b""
    during = read(tmp_path, site.url)
    assert during.passages == before and "last copy" in during.problems[0]
    for status in (404, 503):
        site.pages["/"] = status, {}, b""
        assert read(tmp_path, site.url).passages == []


def test_a_url_in_a_question_is_not_fetched(make_site, converse, model):
    site = make_site({"/": PAGE, "/other": PAGE})
    question = f"Summarise {site.url}/other"
    model.say(tool("search_documents", question=question))
    model.respond = lambda request: "NONE"
    assert converse(documents={"web": {"urls": [site.url]}}).ask(question).status == "refused"
    assert site.asked == ["/"]
