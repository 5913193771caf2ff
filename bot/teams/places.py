"""Teams conversations as places."""

from agent.core.values import Value
from workers.chat import Place

PLATFORM = "teams"


class Address(Value):
    """What Teams says only in an activity and a worker needs later. It travels as JSON in `Place.address`."""

    service_url: str
    timezone: str = "UTC"
    """Of the person who caused the activity."""
    kind: str = "personal"
    """`personal`, `groupChat`, `channel`, `privateChannel` or `sharedChannel`."""
    team: str = ""
    """Of a channel."""


def place_in(tenant: str, conversation: str, address: Address) -> Place:
    """Roles name channels, so a thread's channel is cut from its id. The whole id is kept for sending."""
    channel = conversation.partition(";")[0]
    return Place(
        platform=PLATFORM,
        workspace=tenant,
        channel=channel,
        thread="" if conversation == channel else conversation,
        direct=address.kind == "personal",
        address=address.model_dump_json(),
    )


def address_of(place: Place) -> Address:
    return Address.model_validate_json(place.address)


def conversation_of(place: Place) -> str:
    return place.thread or place.channel
