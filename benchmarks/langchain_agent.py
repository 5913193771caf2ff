"""The baseline: LangChain's SQL agent, with the vector search over proper nouns that its tutorial adds.

The toolkit, the prompt and the loop are LangChain's own. A model that refuses tools gets its text ReAct agent.
"""

import re
import sqlite3
import threading
import time
import warnings
from contextlib import closing

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import create_retriever_tool
from sqlalchemy import NullPool, create_engine

from agent.core.errors import Unavailable
from agent.evaluation.results import Result
from agent.evaluation.scoring import difference
from agent.llm.providers import Endpoint

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)
    from langchain_community.agent_toolkits import SQLDatabaseToolkit, create_sql_agent
    from langchain_community.agent_toolkits.sql.prompt import SQL_PREFIX
    from langchain_community.utilities import SQLDatabase

TOP_K = 10
STEPS = 15
PROMPT = SQL_PREFIX + (
    "\nBefore you filter on a name or another proper noun, always find its stored spelling with the "
    "search_proper_nouns tool. Do not guess it.\n"
)
NAME_TOOL = (
    "Finds stored values to filter on. Give it a name as it was typed, and use the closest value that it returns."
)
QUERY_SECONDS = 20
NEAREST_NAMES = 5


class OutOfTime(Exception):
    pass


class Meter(BaseCallbackHandler):
    """Counts the calls of one question, those of the query checker too, and notes its SQL."""

    raise_error = True

    def __init__(self, seconds):
        self.deadline = time.monotonic() + seconds
        self.calls = self.input_tokens = self.output_tokens = 0
        self.queries, self.last_reply = [], ""

    def on_chat_model_start(self, serialized, messages, **_):
        if time.monotonic() > self.deadline:
            raise OutOfTime
        self.calls += 1

    def on_llm_end(self, response, **_):
        reply = response.generations[0][0].message
        self.input_tokens += (reply.usage_metadata or {}).get("input_tokens", 0)
        self.output_tokens += (reply.usage_metadata or {}).get("output_tokens", 0)
        self.last_reply = reply.text

    def on_tool_start(self, serialized, input_str, inputs=None, **_):
        if serialized["name"] == "sql_db_query":
            self.queries.append((inputs or {}).get("query", input_str))


class NameSearch:
    """The stored texts nearest to a name, by the embedding model that Askrow is set to use."""

    def __init__(self, path, embedder):
        self.nouns, self.embedder = proper_nouns(path), embedder
        self.vectors, self.lock = None, threading.Lock()

    def index(self):
        with self.lock:
            if self.vectors is None:
                self.vectors = self.embedder.embed(self.nouns)
        return self.vectors

    def nearest(self, name):
        closeness = self.index() @ self.embedder.embed([name])[0]
        return [Document(self.nouns[place]) for place in (-closeness).argsort()[:NEAREST_NAMES]]


def connect(path):
    """Read-only, since nothing else keeps this agent from writing. A query is stopped after a while."""
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)
    connection.text_factory = lambda stored: stored.decode(errors="replace")
    started = [0.0]
    connection.set_trace_callback(lambda sql: started.__setitem__(0, time.monotonic()))
    connection.set_progress_handler(lambda: time.monotonic() - started[0] > QUERY_SECONDS, 100_000)
    return connection


def proper_nouns(path):
    """The tutorial picks two columns by hand. Here every short text is indexed, so no name is missing."""
    nouns = set()
    with closing(connect(path)) as connection:
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in connection.execute(columns).fetchall():
            values = connection.execute(f'SELECT DISTINCT "{column}" FROM "{table}"')
            nouns.update(v for (v,) in values if isinstance(v, str) and len(v) <= 80 and re.search(r"[^\W\d]", v))
    return sorted(nouns)


class LangChainAgent:
    """Several threads may ask at once."""

    def __init__(self, model, embedder, seconds):
        self.embedder, self.seconds = embedder, seconds
        self.agents, self.searches, self.lock = {}, {}, threading.Lock()
        endpoint = Endpoint(model)
        arguments = endpoint.client_arguments() | {"timeout": seconds, "temperature": 0, "disable_streaming": True}
        # A retry after a timeout would double the time that a question may take.
        arguments["max_retries"] = 0 if endpoint.url else 2
        if endpoint.speaks_openai and endpoint.url and endpoint.provider != "azure_openai":
            arguments |= {"extra_body": {"max_tokens": model.max_tokens}, "use_responses_api": False}
        else:
            arguments["max_tokens"] = model.max_tokens
        self.llm = init_chat_model(model_provider=endpoint.langchain_provider, **arguments)
        self.calls_tools = self._calls_tools() if model.tools is None else model.tools

    @property
    def form(self):
        return "tool calls" if self.calls_tools else "text ReAct, as the model refuses tools"

    def _calls_tools(self):
        tool = {"name": "ping", "description": "Does nothing.", "parameters": {"type": "object", "properties": {}}}
        try:
            self.llm.bind_tools([tool]).invoke("Say OK.")
        except Exception as error:
            if getattr(error, "status_code", None) == 400 and "tool" in str(error):
                return False
            raise
        return True

    def prepare(self, path):
        """Builds the agent and its vectors, for a caller that times its questions."""
        self._agent(path)
        self.searches[path].index()

    def _agent(self, path):
        with self.lock:
            if path not in self.agents:
                self._build(path)
        return self.agents[path]

    def _build(self, path):
        # Dates are left as stored: parsing a DATE column that holds numbers would crash the schema tool.
        engine = create_engine("sqlite://", creator=lambda: connect(path), poolclass=NullPool, native_datetime=True)
        database = SQLDatabase(engine)
        toolkit = SQLDatabaseToolkit(db=database, llm=self.llm)
        search = self.searches[path] = NameSearch(path, self.embedder)
        names = create_retriever_tool(RunnableLambda(search.nearest), "search_proper_nouns", NAME_TOOL)
        if self.calls_tools:
            prompt = PROMPT.format(dialect="SQLite", top_k=TOP_K)
            self.agents[path] = create_agent(self.llm, [*toolkit.get_tools(), names], system_prompt=prompt)
        else:
            self.agents[path] = create_sql_agent(
                self.llm,
                toolkit,
                prefix=PROMPT,
                top_k=TOP_K,
                extra_tools=[names],
                max_iterations=STEPS,
                agent_executor_kwargs={"handle_parsing_errors": True},
            )

    def ask(self, path, question, reference):
        """The result of its query, and its reply, which is empty if it never finished."""
        agent = self._agent(path)
        meter, started, ending = Meter(self.seconds), time.monotonic(), ""
        asked = {"messages": [("user", question)]} if self.calls_tools else {"input": question}
        try:
            agent.invoke(asked, {"callbacks": [meter], "recursion_limit": 2 * STEPS + 1})
        except Exception as error:
            status, kind = getattr(error, "status_code", 0), type(error).__name__
            if status in (401, 403, 404, 429) or status >= 500 or ("Connection" in kind and "Timeout" not in kind):
                raise Unavailable(f"The model failed LangChain's agent: {error}") from None
            ending = f" ({kind})"
        seconds = time.monotonic() - started
        sql, problem = _judged(path, meter, reference)
        result = Result(
            question=question,
            problem=problem and problem + ending,
            sql=sql,
            reference_sql=reference.sql,
            empty_reference=not reference.rows,
            model_calls=meter.calls,
            input_tokens=meter.input_tokens,
            output_tokens=meter.output_tokens,
            seconds=round(seconds, 3),
        )
        return result, "" if ending else meter.last_reply


def _judged(path, meter, reference):
    """The last query that runs is the answer, even if the agent never finished or only wrote it down."""
    written = re.findall(r"(?is)\bSELECT\b.*?(?=;|```|\n\n|\n[A-Z][a-z ]+:|$)", meter.last_reply)
    for sql in reversed([*written, *meter.queries]):
        sql = re.sub(r"^```(sql)?|```$", "", sql.strip()).strip().rstrip(";")
        # The prompt tells it to add this limit, which must not count against it.
        forms = dict.fromkeys([sql, re.sub(rf"(?i)\s+LIMIT {TOP_K}$", "", sql)])
        try:
            with closing(connect(path)) as connection:
                problems = [difference(reference, connection.execute(form).fetchmany(100_000)) for form in forms]
        except sqlite3.Error:
            continue
        return sql, problems[-1] if all(problems) else ""
    return "", "no query that runs"
