"""What a person has taught in a thread."""

from agent.core.values import Value

MAX_LESSON_CHARACTERS = 500
MAX_TERM_CHARACTERS = 60
MAX_MESSAGE_LESSONS = 3
MAX_TEACHING_TURNS = 10
"""Of one thread: those whose lessons hold."""


class Lesson(Value):
    """It holds in its thread, and elsewhere only once a curator has accepted it."""

    text: str
    """The meaning of `term`, or else a rule."""
    term: str = ""
    written: str = ""
    """Both as a model may be shown them: with the placeholders of the lesson's answer. Empty if no model wrote it."""
    corrects: bool = False
    """The answer before it was wrong for want of it."""
    question: str = ""
    """Of a correction: what its query answers, as someone would ask it in a new thread."""

    @property
    def sentence(self) -> str:
        text = self.text.rstrip(". ")
        return f"“{self.term}” means{':' * text[:1].isupper()} {text}." if self.term else f"{text}."
