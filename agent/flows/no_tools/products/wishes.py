"""Telling, with no model, whether a message describes wanted products. In doubt it does not, and SQL is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.flows.no_tools.products.limits import Reader, kind_filters
from agent.products.fields import Profile
from agent.products.filters import Filter
from agent.products.wording import telling_words

_LONGEST = 400
_MAX_WISHES = 5
_ANALYTIC = re.compile(
    r"\b(?:how|why|when|who|whose|where|count|number of|total|sum|average|avg|mean|median|percent\w*|share|per|each"
    r"|^every|^all(?!-)|most|least|top \d+|\w*est[ -]sell\w*|cheapest|highest|lowest|sold|sales?|revenue|profit"
    r"|margin|bought|ordered|returned|compare|trend|report|breakdown|chart|list|policy|policies|yesterday"
    r"|(?:last|this) (?:week|month|quarter|year)|price of|cost of)\b"
)
_POLITE = r"^(?:(?:hi|hello|hey|please|and|also|now|ok|okay|then|thanks)\b[ ,.!]*)*(?:(?:can|could|would) you )?"
_WANTING = re.compile(
    rf"{_POLITE}(?:(?:i'm |i am |we're |we are )?(?:looking|searching|shopping) for|(?:recommend|suggest)(?: me)?"
    r"|(?:i|we)(?: also)?(?: need| want|'d like| would like)|what (?:do|have) (?:you|we) (?:have|got|sell)(?= for)"
    r"|(?=something|anything))\b"
)
_ASKING = re.compile(
    rf"{_POLITE}(?:(?:show|find|get|give)(?: me| us)?|(?:do|have) (?:you|we) (?:have|sell|carry|stock|got)"
    r"|(?:are|is) there|(?:can|could) i (?:get|buy)|got|any|(?:what|how) about)\b"
)
_WHICH_IS_ADVISED = re.compile(
    r"^(?:which|what)\b(.*?) (?:(?:would|do|can) you (?:recommend|suggest)|should i (?:buy|wear))\b"
    r"|^what(?:'s| is)(?= a good )"
)
_NEXT = re.compile(r";|[.?!] (?:and |also,? )|,? (?:and also|as well as|plus|and (?=(?:an?|some|something) ))")
_LOOSE_ENDS = re.compile(
    r"^(?:(?:an?|the|some|any|me|and|in|pair of)\b|[ ,])+|(?:\b(?:for|in|and|that|which|are|is|with|an?|of|but|priced"
    r"|price|costs?|costing|please|only|instead)|[ ,.?!])+$"
)


@dataclass(frozen=True)
class Wish:
    text: str
    filters: tuple[Filter, ...]
    kind: tuple[Filter, ...] = ()
    """The category that `text` names."""
    sureness: float = 0


def continues(message: str) -> bool:
    """Whether the message leans on the one before it, as "what about tents?" does."""
    text = message.strip().lower()
    leans = re.match(r"\W*(?:and|now|only|just|same|but|(?:what|how) about)\b", text)
    asks = _ASKING.match(text)
    return bool(leans) and not _WANTING.match(text) and not (asks and not asks[0].endswith("about"))


def wishes_in(message: str, profile: Profile, others: frozenset[str], earlier: Sequence[Wish] = ()) -> list[Wish]:
    """`others` are the stems that name other tables. `earlier` is what the message before this one wished for."""
    text = " ".join(message.lower().replace("’", "'").split())
    if len(text) > _LONGEST:
        return []
    text = _WHICH_IS_ADVISED.sub(lambda said: "recommend" + (" something" if said[1] == "" else said[1] or ""), text)
    opening = _WANTING.match(text) or _ASKING.match(text)
    rest = text[opening.end() if opening else 0 :].strip()
    wanting = bool(_WANTING.match(text) or _WANTING.match(rest))
    pieces = [piece for piece in _NEXT.split(rest) if piece.strip()]
    if len(pieces) > 1 and re.search(r"\bwith\b", pieces[0]):
        pieces = [" and ".join(pieces)]
    wishes = []
    for piece in pieces:
        reader = Reader(piece, profile)
        wanted = _LOOSE_ENDS.sub("", reader.text)
        said = telling_words(wanted)
        # A number that is left over is a limit that was not understood, and would be broken in silence.
        if _ANALYTIC.search(wanted) or re.search(r"\d", wanted) or said & (others - profile.names):
            return []
        wish = Wish(wanted, tuple(reader.filters), tuple(kind_filters(wanted, profile)))
        if len(earlier) == len(pieces) == 1 and not said and wish.filters:
            return [_narrowed(earlier[0], wish)]
        one = bool(re.match(r" ?an? ", piece))
        sureness = _sureness(said, wish, profile, wanting=wanting, asking=bool(opening or earlier), one=one)
        if not sureness:
            return []
        wishes.append(Wish(wish.text, wish.filters, wish.kind, sureness))
    return wishes if len(wishes) <= _MAX_WISHES else []


def _sureness(said: set[str], wish: Wish, profile: Profile, *, wanting: bool, asking: bool, one: bool) -> float:
    """Words must be the catalogue's own, and the fewer other signs there are, the more of them.

    `one` is for a request that starts with "a". Nobody asks a database for "a kayak under $500".
    """
    priced = any(each.field == profile.price.name for each in wish.filters if profile.price)
    if not said:
        return 0.6 if wanting and wish.text else 0
    known = len(said & profile.vocabulary) / len(said)
    names_product = not said.isdisjoint(profile.names)
    if re.match(r"(?:which|what|is|are|does|do|did|can|may|should)\b", wish.text):
        clear = False
    elif wanting:
        unnamed = wish.text.startswith(("something", "anything", "for "))
        clear = (one and priced) or (known >= 0.5 and (names_product or priced or unnamed))
    elif asking or wish.filters:
        clear = (names_product and known >= 0.6) or (known == 1 and len({each.field for each in wish.filters}) > 1)
    else:
        clear = (bool(wish.kind) or (one and names_product)) and known == 1 and len(said) > 1
    return 0.6 + 0.2 * known + 0.1 * bool(wish.kind) + 0.02 * min(len(wish.filters), 4) if clear else 0


def _narrowed(earlier: Wish, new: Wish) -> Wish:
    """A limit alone goes on with the same subject. It takes the place of those on its field."""
    kept = tuple(each for each in earlier.filters if each.field not in {one.field for one in new.filters})
    return Wish(earlier.text, kept + new.filters, earlier.kind, 0.95)
