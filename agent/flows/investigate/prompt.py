"""What the model that directs an investigation is told."""

from collections.abc import Sequence

from agent.core.journal import Checkpoint
from agent.flows.ask import prompt
from agent.flows.ask.prompt import FIGURES, SQL_RULES
from agent.flows.context import RunContext
from agent.flows.retrieving import Context
from agent.flows.tools.base import Tool
from agent.llm.prompt import Masked, Message
from agent.masking.text import fixed, joined

_INVESTIGATING = """\
Investigate as a senior analyst would, and end with `report`. Aim for two or three rounds, and in each make all the \
calls that you can: they run side by side. Aggregate, as you see only the ends of a result of over 36 rows.
- First see whether the premise is true and the change is real: a partial period, a late source, season or noise may \
be all there is. Then find where it lies, and look in the tables around that slice for what happened.
- If the question is open, compare the main figures with earlier periods and targets, and lead with what matters most.
- If two figures disagree, reproduce both, and find the rows or the rule that make the difference."""
_REPORTING = """\
The report is read in a chat by someone in a hurry. Write plain text in their language, with no column names. The \
finding answers the question, and each point adds one fact. Claim only what results show: a slice tells where, and \
does not prove why. Each sentence must be true when read alone, so say of what a share or a "most" is. If nothing \
stands out, say so.
`check` is a new query that could refute your finding, such as whether the change is gone without its cause, on the \
same figure as the finding. It runs before the report is posted, and if it does not hold you get its result back."""
LAST_CALL = "The budget allows no more queries. Call `report` now with what you have, and say what is left open."


def opening(ctx: RunContext, context: Context, tools: Sequence[type[Tool]]) -> list[Message]:
    task = joined("\n", (fixed(_INVESTIGATING), fixed(SQL_RULES), fixed(_REPORTING), fixed(FIGURES)))
    return prompt.opening(ctx, context, tools, task)


def so_far(ctx: RunContext, checkpoint: Checkpoint) -> Masked:
    """In words, and not as the messages that they were: those are bound to one conversation with one provider."""
    scrub = ctx.gate.scrub
    return joined(
        "\n",
        (
            fixed("You called {} with {}\n{}", scrub(step.tool), scrub(step.arguments), scrub(step.response))
            for step in checkpoint.steps
        ),
    )
