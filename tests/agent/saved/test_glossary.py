import numpy as np
import pytest
from pydantic import ValidationError

from agent.config.knowledge import Term
from agent.config.settings import AgentSettings
from agent.core.errors import Unavailable
from agent.saved.glossary import TermSearch, terms_in
from tests.support.scripted_model import answer

GLOSSARY = {
    "NRR": Term(means="Net revenue retention: this year's MRR from last year's accounts"),
    "MRR": Term(means="what live subscriptions pay in a month"),
    "AOV": Term(means="sales over orders"),
    "whale": Term(means="pays over 10,000", synonyms=("key account",)),
    "backlog": Term(means="tickets open for two days"),
}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("net retention?", {"NRR", "MRR"}),
        ("average order value in March", {"AOV"}),
        ("List our key accounts", {"whale"}),
        ("net revenue of all accounts", set()),
    ],
)
def test_terms_are_found_by_their_other_names(text, names):
    assert terms_in(GLOSSARY, text).keys() == names


class Topics:
    """Knows two subjects, and takes each text to be half about something else."""

    name = "topics"

    def embed(self, texts):
        if "down" in texts:
            raise Unavailable("It is down.")
        rows = [["ticket" in text or "queue" in text, "whale" in text, "?" in text, "?" not in text] for text in texts]
        rows = np.array(rows, np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("text", "names"), [("How long is the queue?", ("backlog",)), ("How many tickets?", ()), ("Hi?", ()), ("down", ())]
)
def test_only_a_term_that_stands_out_is_found_by_meaning(tmp_path, text, names):
    assert TermSearch(tmp_path).meant(GLOSSARY, text, Topics()) == names


def test_a_long_glossary_gives_a_question_its_own_terms(converse, model):
    terms = {f"term{number}": "words " * 20 for number in range(20)}
    model.say(answer("SELECT count(*) AS n FROM orders", "{n} orders."))
    converse(terms=terms | {"whale": GLOSSARY["whale"].model_dump()}).ask("How many key accounts ordered?")
    assert "(also key account) means: pays over" in model.sent and "term1" not in model.sent


def test_a_mistyped_term_says_how_to_write_it():
    with pytest.raises(ValidationError, match="write “NRR” as text in quotes, or as"):
        AgentSettings(terms={"NRR": {"meaning": "x"}})
