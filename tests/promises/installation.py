"""One small installation, which a release and today's code both run."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.scripted_model import answer
from tests.support.stack import Stack

FILES = Path(__file__).with_name("files")
RELEASED = Path(__file__).with_name("64b4d5f")
_SERVICES = """
[models.first] # With two, the router keeps counts.
model = "openai:first"
[models.second]
model = "openai:second"

[teams] # For its route alone.
client_id = "11111111-1111-1111-1111-111111111111"
tenant_id = "22222222-2222-2222-2222-222222222222"
client_secret = "unused"
login_url = "${ASKROW_SLACK_API_URL}"
openid_url = "${ASKROW_SLACK_API_URL}"
"""
QUERIES = {
    "How many desks are there?": "SELECT sum(desks) AS n FROM offices",
    "How many lockers are there?": "SELECT sum(lockers) AS n FROM offices",
    "How many desks has the largest office?": "SELECT max(desks) AS n FROM offices",
    "How many desks has the smallest office?": "SELECT min(desks) AS n FROM offices",
    "What is the most lockers in one office?": "SELECT max(lockers) AS n FROM offices",
    "What is the fewest lockers in one office?": "SELECT min(lockers) AS n FROM offices",
    "How many desks are in Oslo?": "SELECT desks AS n FROM offices WHERE city = 'Oslo'",
    "Which department is Scyara in?": "SELECT department_id AS n FROM employees WHERE last_name = 'Scyara'",
}


def released(name):
    return json.loads((RELEASED / name).read_text(encoding="utf-8"))


def install(folder):
    shutil.copytree(FILES, folder, dirs_exist_ok=True)
    with closing(sqlite3.connect(folder / "hr.sqlite")) as connection:
        connection.executescript((FILES / "hr.sql").read_text(encoding="utf-8"))


def stack_in(folder, **options):
    install(folder)
    config = (FILES / "askrow.toml").read_text(encoding="utf-8") + _SERVICES
    stack = Stack(folder, None, config=config, env={"ASKROW_MODEL": ""}, **options)
    stack.model.respond = answer_the_last_question
    return stack


def answer_the_last_question(request):
    sent = json.dumps(request["messages"])
    return answer(QUERIES[max(QUERIES, key=sent.rfind)], "It is {n}.")
