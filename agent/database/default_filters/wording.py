"""The rows that a condition leaves out, in a business reader's words."""

from sqlglot import exp

from agent.database.schema import TableId
from agent.text.formats import phrase, table_phrase
from agent.text.inflection import plural, singular
from agent.text.lists import listed
from agent.text.words import words

_FLAG_WORDS = ("is", "flag", "flg", "ind", "yn", "fivetran")
_BITS = {"0": False, "1": True, "N": False, "Y": True}
_TIME_WORDS = ("at", "on", "date", "time", "ts")


def rows_of(table: TableId) -> str:
    return plural(singular(table_phrase(table.name)))


def left_out_by(condition: exp.Expr, table: TableId, text: str) -> str:
    """Such as "test accounts". A condition of no usual shape is quoted, by its `text`."""
    rows, holds = rows_of(table), True
    while isinstance(condition, exp.Not | exp.Paren):
        condition, holds = condition.this, holds != isinstance(condition, exp.Not)
    holds ^= bool(isinstance(condition, exp.NEQ) or condition.args.get("negate"))
    is_test = isinstance(condition, exp.EQ | exp.NEQ | exp.Is | exp.In)
    subject = condition.this if is_test else condition
    subject = subject.this if isinstance(subject, exp.Coalesce) else subject
    values = (condition.expressions or [condition.expression]) if is_test else [exp.true()]
    if isinstance(subject, exp.Column) and all(isinstance(v, exp.Literal | exp.Boolean | exp.Null) for v in values):
        name, first = words(subject.name), values[0]
        quality = [word for word in name if word not in (*_FLAG_WORDS, *_TIME_WORDS, singular(rows))]
        if isinstance(first, exp.Null):
            if holds and len(quality) == 1 and quality[0].endswith("ed"):
                return f"{quality[0]} {rows}"
            return f"{rows} {'whose' if holds else 'with no'} {phrase(subject.name)}{' is set' * holds}"
        # N may be a region as well as a no.
        is_flag = first.name.isdigit() or bool(set(name) & set(_FLAG_WORDS)) or subject.name.lower().endswith("ed")
        is_bit = is_flag and first.name.upper() in _BITS and len(values) == 1
        if isinstance(first, exp.Boolean) or (is_bit and len(quality) == 1 and not set(name) & {"status", "type"}):
            drops_marked = holds != (first.this if isinstance(first, exp.Boolean) else _BITS[first.name.upper()])
            if len(quality) == 1:
                return f"{quality[0]} {rows}" if drops_marked else f"{rows} that are not {quality[0]}"
            return f"{rows} {'' if drops_marked else 'not '}marked “{phrase(subject.name)}”"
        return f"{rows} whose {phrase(subject.name)} is {'not ' * holds}{listed([v.name for v in values], 'or')}"
    return f"{rows} that do not meet “{' '.join(text.split())}”"
