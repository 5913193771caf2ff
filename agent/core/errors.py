"""Failures that people are told about. Each message names the cause and the cure, and holds no secret."""


class AskrowError(Exception):
    """A failure whose message can be shown as it is."""


class SetupError(AskrowError):
    """Only an operator can mend it: a wrong URL, a rejected key, a missing driver."""


class Unavailable(AskrowError):
    """A service is down or busy. The same request may work later."""


class Postponed(Unavailable):
    """Background work may not run now: the warehouse is asleep, or the cap on such work is reached."""


class NoReply(Unavailable):
    """A model was waited for in vain, for `seconds`."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class RateLimited(Unavailable):
    """The question's turn with a model comes in about `seconds`."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class NotReady(AskrowError):
    """What the question needs is still being indexed in the background."""


class Refused(AskrowError):
    """The request is not allowed, and rewording the query would not change that."""


class Restricted(Refused):
    """The asker's role may not see this."""


class BadQuery(AskrowError):
    """The SQL is wrong in a way that its writer can mend."""


class QueryFailed(BadQuery):
    """The database rejected the query. Its words may quote stored values."""


class ForeignSyntax(BadQuery):
    """The query uses another engine's syntax, which this one could misread."""

    def __init__(self, message: str, dialect: str) -> None:
        super().__init__(message)
        self.dialect = dialect


class SchemaChanged(BadQuery):
    """The query was checked against a schema that has changed since. Checking it again is the cure."""


class TooCostly(AskrowError):
    """The query did not run to its end, because of what it would scan."""


class OverLimit(TooCostly, BadQuery):
    """A query that scans less may run."""


class DailyLimit(TooCostly, Refused):
    """The day's budget for scans is used up."""


class QueryTimeout(AskrowError):
    """The query was stopped at its time limit."""


class BudgetSpent(AskrowError):
    """The question used up its steps, tokens or seconds."""


class Cancelled(AskrowError):
    """The asker called the question off."""
