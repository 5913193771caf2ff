"""A model that is shown one placeholder for each word of a name may filter on only one of them."""

from collections.abc import Sequence

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.entities.outcomes import Mention
from agent.sql.splice import replacing, splice


def with_whole_names(query: CheckedQuery, mentions: Sequence[Mention]) -> str:
    """The SQL with the whole typed name wherever one word of it is compared with the column that holds it all."""
    alone = {mention.text.casefold() for mention in mentions}
    wholes = {
        (mention.candidates[0].columns[0], word): mention.text
        for mention in mentions
        if mention.candidates and mention.candidates[0].sure and len(mention.candidates[0].columns) == 1
        for word in mention.text.casefold().split()
        if word not in alone
    }
    edits = []
    for test in query.find_all(exp.EQ, exp.In) if wholes else ():
        source = query.source(test.this) if isinstance(test.this, exp.Column) else None
        for literal in test.expressions or [test.expression]:
            if source and isinstance(literal, exp.Literal) and (whole := wholes.get((source, literal.name.casefold()))):
                edits.append(replacing(literal, exp.Literal.string(whole).sql(query.dialect)))
    return splice(query.sql, filter(None, edits))
