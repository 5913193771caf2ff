"""Askrow takes part in written conversations, and the judge grades each reply against its expected outcome."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from textwrap import indent
from typing import get_args

from pydantic import BaseModel, Field, ValidationError

from benchmarks.replies.askrow import Askrow, SetupError, Thread
from benchmarks.replies.judge import CONVERSATION, ConversationVerdict, Grade, TurnVerdict, Verdicts, listed
from benchmarks.replies.results import Record, Reply, Shelf
from benchmarks.replies.run import Report, Run
from benchmarks.replies.sample import MAX_REFERENCE_ROWS

GRADES = get_args(Grade)
"""Best first."""


class Message(BaseModel, frozen=True, extra="forbid", populate_by_name=True):
    question: str
    must_contain: str
    """The expected outcome, in words."""
    sql: str | None = None
    user: str = Field("", alias="as")
    addressed: bool = True


class Conversation(BaseModel, frozen=True, extra="forbid"):
    id: str = Field(pattern=r"^[\w-]+$")
    tags: tuple[str, ...] = ()
    user: str = Field("", alias="as")
    turns: tuple[Message, ...] = Field(min_length=1)


class Exchange(BaseModel, frozen=True):
    message: Message
    reply: Reply
    reference: str


class Transcript(Record, frozen=True):
    day: str
    exchanges: tuple[Exchange, ...]

    @property
    def case(self) -> str:
        told = (_told(number, exchange) for number, exchange in enumerate(self.exchanges, 1))
        return "\n\n".join([f"Today is {self.day}.", *told])


def read_conversations(path: Path) -> list[Conversation]:
    conversations: dict[str, Conversation] = {}
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            conversation = Conversation.model_validate_json(line)
        except ValidationError as error:
            raise SetupError(f"{path}, line {number}: {error}") from None
        if conversations.setdefault(conversation.id, conversation) is not conversation:
            raise SetupError(f"{path}, line {number}: the id {conversation.id} is used twice. Give each its own.")
    return list(conversations.values())


def converse(
    run: Run, path: Path, config: Path, database: str | None, users: Mapping[str, str], day: str, zone: str = "UTC"
) -> Report:
    """`users` says who speaks where the file does not: by a conversation's id, or under "" for all the rest."""
    conversations = read_conversations(path)
    known = {label for each in conversations for label in (each.id, *each.tags)}
    if unknown := (run.only | set(users)) - known - {""}:
        raise SetupError(f"{path} has no id or tag {', '.join(sorted(unknown))}. It has: {', '.join(sorted(known))}.")
    scripts = {each.id: _script(each, users) for each in conversations if run.selects(each.id, *each.tags)}
    shelf = Shelf(run.results / "conversations", Transcript)
    if run.model:
        with closing(Askrow(run.model, run.seconds, run.results / "index")) as askrow:
            agent = askrow.on_config(config, database)
            for name, script in scripts.items():
                if (kept := shelf.get(name)) and (run.again or [each.message for each in kept.exchanges] != script):
                    shelf.drop(name)

            def play(script: list[Message]) -> Transcript:
                in_channel = len({message.user for message in script}) > 1 or not all(m.addressed for m in script)
                return Transcript(day=day, exchanges=_exchanges(Thread(agent, in_channel, zone), script))

            shelf.fill(scripts, play, run.at_once)
    played = {name: transcript for name in scripts if (transcript := shelf.get(name))}
    graded = _graded(run, played)
    missing = len(scripts) - len(graded) if run.judge else len(scripts) - len(played) if run.model else 0
    transcripts = (_transcript(name, transcript, graded.get(name)) for name, transcript in played.items())
    return Report(_summary(len(scripts), played, graded), "\n".join(transcripts), missing)


def _script(conversation: Conversation, users: Mapping[str, str]) -> list[Message]:
    user = conversation.user or users.get(conversation.id, users.get("", ""))
    return [message.model_copy(update={"user": message.user or user}) for message in conversation.turns]


def _exchanges(thread: Thread, script: Sequence[Message]) -> tuple[Exchange, ...]:
    references = [_reference(thread.rows_of(message.sql)) if message.sql else "" for message in script]
    return tuple(
        Exchange(message=message, reply=thread.say(message.question, message.user, message.addressed), reference=rows)
        for message, rows in zip(script, references, strict=True)
    )


def _reference(rows: Sequence[Sequence[object]]) -> str:
    more = f"\n(and {len(rows) - MAX_REFERENCE_ROWS} more)" if len(rows) > MAX_REFERENCE_ROWS else ""
    return listed(rows[:MAX_REFERENCE_ROWS]) + more


def _graded(run: Run, played: Mapping[str, Transcript]) -> dict[str, list[TurnVerdict]]:
    verdicts, graded = Verdicts(run.results, CONVERSATION, ConversationVerdict), {}
    if run.judge:
        verdicts.fill((transcript.case for transcript in played.values()), run.judge, run.at_once)
    for name, transcript in played.items():
        verdict = verdicts.get(transcript.case)
        if verdict and len(verdict.messages) == len(transcript.exchanges):
            graded[name] = verdict.messages
        else:
            verdicts.drop(transcript.case)  # One with a grade too many or too few is asked for again.
    return graded


def _told(number: int, exchange: Exchange) -> str:
    message = exchange.message
    speaker = (message.user or "an employee") + ("" if message.addressed else ", without mentioning the assistant")
    lines = [f"Message {number}, from {speaker}: {message.question}"]
    lines += ["<reply>", exchange.reply.shown or "(it stayed silent)", "</reply>", f"Expected: {message.must_contain}"]
    return "\n".join([*lines, *(["Reference rows:", exchange.reference] if exchange.reference else [])])


def _summary(count: int, played: Mapping[str, Transcript], graded: Mapping[str, list[TurnVerdict]]) -> str:
    worst = {name: max((turn.grade for turn in turns), key=GRADES.index) for name, turns in graded.items()}
    by_reply = Counter(turn.grade for turns in graded.values() for turn in turns)
    lines = [f"Of {count} conversations, {len(played)} were held and {len(graded)} judged.", ""]
    lines += ["| Grade | Replies | Conversations, by their worst reply | Which |", "|---|---|---|---|"]
    for grade in GRADES:
        names = [name for name in worst if worst[name] == grade]
        lines.append(f"| {grade} | {by_reply[grade]} | {len(names)} | {', '.join(names)} |")
    if replies := [exchange.reply for transcript in played.values() for exchange in transcript.exchanges]:
        calls, tokens = fmean(each.model_calls for each in replies), fmean(each.input_tokens for each in replies)
        lines += ["", f"A message took {calls:.2f} calls and {tokens:,.0f} input tokens."]
    return "\n".join(lines)


def _transcript(name: str, transcript: Transcript, grades: Sequence[TurnVerdict] | None) -> str:
    lines = [f"## {name}"]
    for place, exchange in enumerate(transcript.exchanges):
        reply = exchange.reply
        sql = "" if reply.sql in reply.shown else f"\n[not shown] {reply.sql}"
        grade = f"**{grades[place].grade}**: {grades[place].reason}" if grades else "Not judged."
        lines += [
            indent(_told(place + 1, exchange) + sql, "    "),
            f"{grade} ({reply.status}; calls: {reply.model_calls})",
        ]
    return "\n\n".join(lines) + "\n"
