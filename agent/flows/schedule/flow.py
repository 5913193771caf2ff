"""The way of a message about a schedule: queries are run until the model proposes something that works."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import ToolCall

from agent.answers.references import Unfit
from agent.core.answer import Answer, Part, Proposal
from agent.core.errors import BadQuery
from agent.core.question import Scheduled
from agent.flows.ask import writing
from agent.flows.ask.dialogue import Dialogue
from agent.flows.context import RunContext
from agent.flows.retrieving import Context, gather
from agent.flows.schedule import prompt
from agent.flows.schedule.proposing import numbered, proposed
from agent.flows.schedule.tools import Cancel, Confirm, Propose
from agent.flows.tools.base import Handover, TextReply, Tool
from agent.flows.tools.dispatch import NOT_JSON, ToolError, parse, use
from agent.flows.tools.documents import SearchDocuments
from agent.flows.tools.products import SearchCatalogue
from agent.flows.tools.registry import TOOLS
from agent.flows.tools.replies import AskUser, Decline, Pick, Reply, StaySilent
from agent.flows.tools.rounds import run_calls
from agent.flows.tools.sql import GiveAnswer, Preview
from agent.llm.prompt import Masked
from agent.masking.text import fixed, joined, text_of

_TOOLS: dict[str, type[Tool]] = TOOLS | {tool.name: tool for tool in (Propose, Cancel, Confirm)}
_NOT_OFFERED = (Preview, Pick, StaySilent, SearchDocuments, SearchCatalogue)
_ENDINGS = (Propose, Cancel, Confirm, AskUser, Decline, Reply)


def arrange(ctx: RunContext, handover: Handover) -> Answer:
    """Goes on until the budget ends it."""
    assert ctx.schedules is not None
    ctx.forget_results()
    context, schedules = gather(ctx), ctx.schedules()
    tools = [tool for tool in _TOOLS.values() if tool not in _NOT_OFFERED and not tool.hands_over and tool.offered(ctx)]
    dialogue = Dialogue(ctx, context, tools, prompt.opening(ctx, context, tools, schedules))
    arranging = _Arranging(ctx, context, schedules)
    if told := joined("\n", arranging.run([call for call in handover.calls if call["name"] == GiveAnswer.name])):
        dialogue.add(fixed("You ran this already:\n{}", told))
    while True:
        reply = dialogue.ask()
        calls = reply.tool_calls
        if not calls and not reply.invalid_tool_calls and (text := text_of(reply)):
            calls = [ToolCall(name=Reply.name, args={"text": text}, id=None)]
        outcome = arranging.act(calls)
        if isinstance(outcome, Answer):
            return outcome
        responses = [*outcome, *[NOT_JSON.told] * len(reply.invalid_tool_calls)]
        dialogue.tell(responses, None if responses else fixed("The reply was empty."))


class _Arranging:
    def __init__(self, ctx: RunContext, context: Context, schedules: Sequence[Scheduled]) -> None:
        self._ctx, self._context, self._schedules = ctx, context, schedules
        self._latest: list[str] = []
        """The results of the last calls that gave any."""

    def act(self, calls: Sequence[ToolCall]) -> Answer | list[Masked]:
        """An ending counts only if every query beside it has run."""
        tools = [parse(self._ctx, call, _TOOLS) for call in calls]
        endings = [at for at, tool in enumerate(tools) if isinstance(tool, _ENDINGS)]
        made = run_calls(self._ctx, calls, tools)
        responses = [each.response for each in made]
        self._latest = [name for each in made for name in each.results] or self._latest
        if len(endings) > 1:
            return [fixed("Make one proposal at a time, and take the first thing asked.")] * len(calls)
        if endings and all(each.is_whole for at, each in enumerate(made) if at not in endings):
            try:
                return self._ended(tools[endings[0]])
            except BadQuery as error:
                responses[endings[0]] = self._ctx.gate.mask_error(error, None)
            except Unfit as unfit:
                responses[endings[0]] = fixed("That was not posted. {}", self._ctx.gate.remask(str(unfit)))
        return responses

    def run(self, calls: Sequence[ToolCall]) -> list[Masked]:
        outcome = self.act(calls)
        return [] if isinstance(outcome, Answer) else outcome

    def _ended(self, tool: Tool | ToolError) -> Answer:
        ctx, schedules = self._ctx, self._schedules
        if isinstance(tool, Propose):
            before = numbered(schedules, tool.changes) if tool.changes else None
            names = tool.results or self._latest
            return proposed(ctx, tool, before, self._parts(names) if names or before else self._last_results())
        if isinstance(tool, Cancel):
            ids = dict.fromkeys(numbered(schedules, number).id for number in tool.numbers)
            return _only(Proposal(action="cancel", cancels=tuple(ids)))
        if isinstance(tool, Confirm):
            return _only(self._confirmed())
        words = use(ctx, tool)
        assert isinstance(words, TextReply)
        told = [text for each in schedules for text in (each.proposal.title, each.description)]
        context = replace(self._context, text=" ".join((self._context.text, *told)))
        first, *others = writing.in_words(ctx, context, words, ())
        # Its words may tell of schedules that were made elsewhere.
        first = first.model_copy(update={"restricted": any(each.is_private for each in schedules)})
        return Answer(status=words.status, parts=(first, *others), choices=words.choices)

    def _confirmed(self) -> Proposal:
        """Only what the asker was last asked about."""
        asked = self._ctx.history[-1].answer if self._ctx.history else None
        if asked is None or asked.proposal is None:
            raise BadQuery("The last reply made no offer. Propose it again.")
        return Proposal(action="confirm", target=asked.schedule)

    def _parts(self, names: Sequence[str]) -> list[Part]:
        """Each with the sentence that came with its query, if that holds for any result."""
        parts = []
        for name in dict.fromkeys(names):
            if (evidence := self._ctx.results.get(name.strip())) is None:
                raise BadQuery(f"There is no result {name}.")
            part = Part(text="", query=evidence.draft)
            if name not in self._ctx.earlier_results:
                part = writing.plain(self._ctx, self._context, evidence)
                with suppress(Unfit):
                    part = writing.foreseen(self._ctx, self._context, evidence, evidence.draft.says)
            parts.append(part)
        return parts

    def _last_results(self) -> list[Part]:
        """Of an investigation, no one result is the obvious one."""
        turns = [turn for turn in self._context.earlier if turn.results][-1:]
        return [part for turn in turns if not turn.turn.answer.evidence for _, part in turn.results]


def _only(proposal: Proposal) -> Answer:
    return Answer(status="answered", parts=(Part(text=""),), proposal=proposal)
