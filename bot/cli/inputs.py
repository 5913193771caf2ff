"""The text that a command is given, or one a line from standard input, and a result for each whatever fails."""

import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeAlias

import click

from agent.core.errors import AskrowError, Refused
from agent.text.files import decode_text, is_wide
from bot.cli.options import Handler
from bot.cli.terminal import err, inert, print_json

Failed: TypeAlias = Callable[[AskrowError], dict[str, Any]]
"""A command's JSON object for an input that has no result."""


def with_inputs(name: str, failed: Failed, whole: bool = False) -> Callable[[Handler], Handler]:
    """Adds the argument, and passes `texts`. With `whole`, all of standard input is one text.

    It goes above `with_settings`, so that under --json a mistake in the settings is an object for each input too.
    """

    def decorate(handler: Handler) -> Handler:
        @functools.wraps(handler)
        def with_them(**options: Any) -> None:
            texts = _texts(options.pop(name), whole)
            try:
                handler(texts=texts, **options)
            except AskrowError as error:
                if not options["as_json"]:
                    raise
                _report(error, failed)
                with suppress(AskrowError):
                    for _ in islice(texts, 1, None):
                        print_json(failed(error))
                sys.exit(1)

        return click.argument(name)(with_them)

    return decorate


def for_each(texts: Iterator[str], handle: Callable[[str], None], failed: Failed | None) -> None:
    """One bad line does not end the rest, but makes the exit code 1. `failed` is None without --json."""
    code = 0
    for text in texts:
        try:
            handle(text)
        except AskrowError as error:
            _report(error, failed)
            code = 1
    sys.exit(code)


def with_no(field: str) -> Failed:
    """For a command whose result is one list."""
    return lambda error: {
        field: [],
        "status": "refused" if isinstance(error, Refused) else "failed",
        "text": str(error),
    }


def _report(error: AskrowError, failed: Failed | None) -> None:
    err.print(inert(f"Error: {error}"))
    if failed:
        print_json(failed(error))


def _texts(text: str, whole: bool) -> Iterator[str]:
    """The text itself, or for `-` each line of standard input as it arrives. Blank lines count, so output lines up."""
    if text != "-":
        # Bytes that the locale cannot read arrive as surrogates, which nothing later could encode.
        is_garbled = any("\udc80" <= character <= "\udcff" for character in text)
        yield decode_text(os.fsencode(text), "The argument") if is_garbled else text
        return
    stream = sys.stdin.buffer
    if whole:
        yield decode_text(stream.read(), "Standard input")
        return
    first = stream.readline()
    if is_wide(first):
        stream = io.BytesIO(decode_text(first + stream.read(), "Standard input").encode())
        first = stream.readline()
    line = first
    while line:
        yield from decode_text(line, "Standard input").removesuffix("\n").split("\n")
        line = stream.readline()
