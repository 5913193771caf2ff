"""The tools by which a model says that a message teaches something. They go beside the call that replies."""

from pydantic import Field

from agent.core.errors import BadQuery
from agent.core.lesson import MAX_LESSON_CHARACTERS, MAX_MESSAGE_LESSONS, MAX_TERM_CHARACTERS, Lesson
from agent.flows.context import RunContext
from agent.flows.conversation.earlier import earlier_turns
from agent.flows.lessons import teaching_turns
from agent.flows.tools.base import Effect, Tool
from agent.masking.text import fixed
from agent.text.figures import is_grounded
from agent.text.words import term_key


class Remember(Tool):
    """The asker teaches a lasting rule, or what a term means. Also answer or reply."""

    name = "remember"
    text: str = Field(min_length=1, description="The rule, or the meaning of `term`")
    term: str = ""

    def use(self, ctx: RunContext) -> Effect:
        lesson = self.lesson(ctx)
        others = [
            each for each in ctx.lessons if term_key(each.term or each.text) != term_key(lesson.term or lesson.text)
        ]
        if len(others) >= MAX_MESSAGE_LESSONS:
            raise BadQuery(f"One message can teach {MAX_MESSAGE_LESSONS} things. Ask for the rest in another.")
        ctx.lessons = (*others, lesson)
        return fixed("")

    def lesson(self, ctx: RunContext) -> Lesson:
        term, text = (" ".join(each.split()) for each in (self.term.strip("\"'“” "), self.text))
        lesson = Lesson(
            text=ctx.gate.unmask(text), term=ctx.gate.unmask(term), written=f'"{term}" means: {text}' if term else text
        )
        if not 0 < len(lesson.text) <= MAX_LESSON_CHARACTERS or len(lesson.term) > MAX_TERM_CHARACTERS:
            raise BadQuery(f"`text` takes up to {MAX_LESSON_CHARACTERS} characters, and `term` {MAX_TERM_CHARACTERS}.")
        if not is_grounded(lesson.sentence, _sources(ctx)):
            raise BadQuery("`text` has a figure that the asker did not give. Write their figures as they typed them.")
        return lesson


class Correction(Remember):
    """The asker says that your last answer used a wrong definition, table or filter. Also send the corrected query."""

    name = "correction"
    text: str = Field(min_length=1, description="The rule to follow, standing alone, or the whole meaning of `term`")
    question: str = Field(description="The corrected question as first asked, standing alone")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return any(turn.answer.status == "answered" for turn in ctx.question.history)

    def lesson(self, ctx: RunContext) -> Lesson:
        question = ctx.gate.unmask(" ".join(self.question.split()))[:MAX_LESSON_CHARACTERS]
        return super().lesson(ctx).model_copy(update={"corrects": bool(earlier_turns(ctx)), "question": question})


def _sources(ctx: RunContext) -> list[str]:
    """Where a lesson may take a figure from: what people wrote, and the definitions and queries that it amends."""
    earlier = earlier_turns(ctx)
    return [
        ctx.question.text,
        *ctx.knowledge.rules,
        *ctx.knowledge.terms.values(),
        *(turn.text for turn in earlier),
        *(turn.text for turn in teaching_turns(ctx)),
        *(query.sql for turn in earlier for query, _ in turn.results),
    ]
