import pytest

from agent.core.answer import Answer, Draft, Outlook, Part
from agent.core.table import Heading, ResultTable
from workers.store.answers import why_not_verifiable


def result(**more):
    table = ResultTable(headings=(Heading(name="n"),), rows=((1,),))
    return (Part(text="", table=table, query=Draft(sql="SELECT count(*) AS n FROM orders", **more)),)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"parts": result()}, ""),
        ({"parts": result(), "evidence": result()}, "An investigation cannot be verified"),
        ({"parts": result(outlook=Outlook())}, "This answer cannot be verified"),
        ({"parts": result(themes=True)}, "Themes cannot be verified"),
    ],
)
def test_only_what_its_query_alone_gives_can_be_verified(fields, reason):
    told = why_not_verifiable(Answer(status="answered", **fields))
    assert told.startswith(reason) and bool(told) == bool(reason)
