"""A worked example of the shape that a question has, for a small model.

Such a model copies an example whether or not it fits. So it gets one, and none for a lookup in one table.
"""

import re
from typing import NamedTuple

_BOOKS = "Tables:\nbooks(book_id, title, pages, genre)"
_LOANS = (
    "Tables:\nloans(loan_id, branch_id, fee)\nbranches(branch_id, town)\nJoins:\nloans.branch_id = branches.branch_id"
)
_JOINED = "FROM loans JOIN branches ON loans.branch_id = branches.branch_id"
_BY_PERIOD = re.compile(r"(?i)\b(?:(?:by|per|each|every) (day|month|year)|(dai|month|year)ly)\b")
_BUCKETS = {
    "sqlite": {"day": "date({})", "month": "strftime('%Y-%m', {})", "year": "strftime('%Y', {})"},
    "mysql": {"day": "DATE({})", "month": "DATE_FORMAT({}, '%Y-%m')", "year": "YEAR({})"},
}


class Example(NamedTuple):
    tables: str
    question: str
    sql: str


class _Shape(NamedTuple):
    wording: str
    alone: Example | None
    """For a question about one table."""
    joined: Example


_SHAPES = (
    _Shape(
        r"\b(?:no|without|never|not|don't|didn't|doesn't|haven't)\b(?! (?:in|from|on)\b)",
        None,
        Example(
            _LOANS,
            "Which towns have no loans?",
            "SELECT town FROM branches WHERE branch_id NOT IN (SELECT branch_id FROM loans)",
        ),
    ),
    _Shape(
        r"\b(?:than|above|below|over|under) (?:the )?(?:average|mean)\b",
        Example(
            _BOOKS,
            "Which books have more pages than average?",
            "SELECT title FROM books WHERE pages > (SELECT AVG(pages) FROM books)",
        ),
        Example(
            _LOANS,
            "Which towns have loans with a fee above average?",
            f"SELECT branches.town {_JOINED} WHERE loans.fee > (SELECT AVG(fee) FROM loans)",
        ),
    ),
    _Shape(
        r"\b(?:most|fewest|least) (?:\w+s|common|popular|frequent\w*|often)\b"
        r"|\b(?:\w+est|most|least) (?:number|count) of\b",
        Example(
            _BOOKS,
            "Which genre has the most books?",
            "SELECT genre FROM books GROUP BY genre ORDER BY COUNT(*) DESC LIMIT 1",
        ),
        Example(
            _LOANS,
            "Which town has the most loans?",
            f"SELECT branches.town {_JOINED} GROUP BY branches.branch_id ORDER BY COUNT(*) DESC LIMIT 1",
        ),
    ),
    _Shape(
        r"\b(?:at least|more than|fewer than|less than) (?:\d|one|two|three|four|five) (?!year|day|month)\w+s?\b",
        Example(
            _BOOKS,
            "Which genres have at least 4 books?",
            "SELECT genre FROM books GROUP BY genre HAVING COUNT(*) >= 4",
        ),
        Example(
            _LOANS,
            "Which towns have at least 4 loans?",
            f"SELECT branches.town {_JOINED} GROUP BY branches.branch_id HAVING COUNT(*) >= 4",
        ),
    ),
    _Shape(
        r"\b(?:each|per|every)\b|\b(?:total|average|number|count|sum|many)\b.*(?<!ed) by\b",
        Example(
            _BOOKS,
            "What is the average of pages per genre?",
            "SELECT genre, AVG(pages) FROM books GROUP BY genre",
        ),
        Example(
            _LOANS,
            "What is the total fee for each town?",
            f"SELECT branches.town, SUM(loans.fee) {_JOINED} GROUP BY branches.town",
        ),
    ),
    _Shape(
        r"^(?!what (?:is|was) the \w+est\b)(?:.*)\b(?:top|most|least|\w{2,}est)\b",
        Example(
            _BOOKS,
            "What are the three longest books?",
            "SELECT title, pages FROM books ORDER BY pages DESC LIMIT 3",
        ),
        Example(
            _LOANS,
            "Which town has the loan with the highest fee?",
            f"SELECT branches.town {_JOINED} ORDER BY loans.fee DESC LIMIT 1",
        ),
    ),
    _Shape(
        r"\b(?:how many (?:units|items|pieces|copies)|how much|total(?! number| count))\b",
        None,
        Example(
            f"{_LOANS}\nValues: branches.town = 'Leeds'",
            "What is the total fee in 'Leeds'?",
            f"SELECT SUM(loans.fee) {_JOINED} WHERE branches.town = 'Leeds'",
        ),
    ),
    _Shape(
        r"\b(?:how many|number of|count)\b",
        Example(_BOOKS, "Count the books with over 90 pages.", "SELECT COUNT(*) FROM books WHERE pages > 90"),
        Example(
            f"{_LOANS}\nValues: branches.town = 'Leeds'",
            "How many loans are in 'Leeds'?",
            f"SELECT COUNT(*) {_JOINED} WHERE branches.town = 'Leeds'",
        ),
    ),
    _Shape(
        r"'.+'",
        None,
        Example(
            f"{_LOANS}\nValues: branches.town = 'Leeds'",
            "What are the fees in 'Leeds'?",
            f"SELECT loans.fee {_JOINED} WHERE branches.town = 'Leeds'",
        ),
    ),
)


def example_for(question: str, dialect: str, joins: bool, date: str) -> Example | None:
    """`joins` is whether the question needs several tables. `date` is its date column, which the model will copy."""
    if date and (by := _BY_PERIOD.search(question)):
        unit = (by[1] or by[2]).lower().replace("dai", "day")
        bucket = _BUCKETS.get(dialect, {}).get(unit, f"DATE_TRUNC('{unit}', {{}})").format(date)
        sql = f"SELECT {bucket} AS {unit}, SUM(fee) FROM loans GROUP BY 1 ORDER BY 1"
        return Example(f"Tables:\nloans(loan_id, {date}, fee)", f"What is the total fee by {unit}?", sql)
    fitting = (shape for shape in _SHAPES if re.search(shape.wording, question, re.IGNORECASE))
    return next(filter(None, (shape.joined if joins else shape.alone for shape in fitting)), None)
