"""Askrow's own processor time for one call to a model, with the tools of a real question's size.

python -m benchmarks.model_calls
"""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

from agent.config.models import ModelSettings, RouterSettings
from agent.core.budget import Budget, BudgetSettings
from agent.llm.models import Models
from agent.llm.prompt import Prompt, system, user
from tests.support.providers import Provider

CALLS = 50
FIELDS = {f"field{number}": {"type": "string", "description": "What goes here. " * 4} for number in range(6)}
TOOLS = [
    {"name": f"tool{number}", "description": "What it does.", "parameters": {"type": "object", "properties": FIELDS}}
    for number in range(10)
]
PROMPT = Prompt([system("A line of a schema.\n" * 800), user("How many orders?")], TOOLS)


def serve(addresses):
    provider = Provider(lambda request: ("tool1", {"field1": "SELECT 1"}))
    addresses.put(provider.url)
    provider.serve_forever()


def milliseconds(settings):
    models = Models("", {"model": ModelSettings(api_key="none", **settings)}, RouterSettings())

    def call(_):
        models.call("write_sql", lambda name, tools: PROMPT, Budget(BudgetSettings()))

    call(0)
    began = time.process_time()
    with ThreadPoolExecutor(CALLS) as pool:
        list(pool.map(call, range(CALLS)))
    return (time.process_time() - began) / CALLS * 1000


def main():
    addresses = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(addresses,), daemon=True).start()
    url = addresses.get()
    for api in ("chat_completions", "responses"):
        print(f"{api}: {milliseconds({'model': 'openai:m', 'base_url': url, 'api': api}):.1f} ms")


if __name__ == "__main__":
    main()
