import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.scripted_model import answer

ASK = """
import os, sys
from langchain_core.tracers.langchain import wait_for_all_tracers
from agent.service.agent import Agent
from agent.core.question import Question
from agent.config.settings import AgentSettings
settings = AgentSettings(
    home=os.environ["ASKROW_HOME"], databases={"d": {"url": sys.argv[1]}}, model="openai:m", embeddings="none"
)
print(Agent(settings).answer(Question(text="What is the e-mail address of Scyara?")).text)
wait_for_all_tracers()
"""


class LangSmith(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received += self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    do_GET = do_PATCH = do_POST

    def log_message(self, *arguments):
        pass


def test_langsmith_gets_the_masked_call_and_no_state(company_url, model, pytestconfig):
    model.say(answer("SELECT first_name, email FROM employees WHERE last_name = 'Name_A'", "{first_name}: {email}"))
    with ThreadingHTTPServer(("127.0.0.1", 0), LangSmith) as server:
        server.received = b""
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        tracing = {
            "LANGSMITH_TRACING": "true",
            "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "LANGSMITH_API_KEY": "none",
            "LANGSMITH_DISABLE_RUN_COMPRESSION": "true",
        }
        command = [sys.executable, "-c", ASK, company_url]
        said = subprocess.check_output(command, env=os.environ | tracing, cwd=pytestconfig.rootpath, text=True)
        server.shutdown()
    assert said.startswith("Ismael: ")
    assert b"address of Name_A?" in server.received
    assert not [word for word in (b"scyara", b"sciarra", b"ismael") if word in server.received.lower()]
