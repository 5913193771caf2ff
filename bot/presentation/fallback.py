"""When a platform rejects a message, a simpler one is sent."""

import logging
from collections.abc import Callable, Iterable
from typing import TypeVar

from workers.chat import Unreachable

logger = logging.getLogger(__name__)

_Form = TypeVar("_Form")
_Sent = TypeVar("_Sent")


class Rejected(Unreachable):
    """The platform will not take this content, but may take something simpler."""


def first_accepted(forms: Iterable[_Form], send: Callable[[_Form], _Sent]) -> _Sent:
    rejection = Rejected("There was nothing to send.")
    for form in forms:
        try:
            return send(form)
        except Rejected as error:
            logger.warning("message_rejected", extra={"reason": str(error)})
            rejection = error
    raise rejection
