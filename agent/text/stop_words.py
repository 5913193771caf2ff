"""The small words of English, and which of them each kind of comparison passes over."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLERS = word_set("a an and of the n")
"""A name is the same with or without these."""

TITLES = word_set("mr mrs ms dr")

_COMMONEST = word_set(
    """about above after all along also among any are as at be been before being below between both but by can could did
    do does each either ever every for from had has have he her here him his how i if in into is it its just least less
    many me more most much my no not on only or other our out over per please she should so some such than that their
    them then there these they this those to under up us was we were what when where whether which while who whom whose
    why will with within without would you your"""
)
_RARER = word_set(
    """across again against ago already am anybody anyone anything arent around because cant didnt doesnt doing done
    dont down during else everybody everyone everything except few fewer hasnt havent having hers im isnt ive may might
    must neither nobody none nor nothing now off once onto others ours own same shall since somebody someone something
    still thats theirs though through too until upon versus very via vs wasnt weve whats yes yet yours"""
)
FUNCTION_WORDS = FILLERS | TITLES | _COMMONEST | _RARER

_INSTRUCTIONS = word_set(
    """average different distinct find get give got highest largest list lowest one show smallest tell top"""
)
ASKING_WORDS = _INSTRUCTIONS | word_set(
    """add amount annual ascending bar belong best biggest boss bottom bought break breakdown buy call called chart
    cheapest company compare compared cost count current currently daily data date day descending detail difference
    display earliest earn earned eight exactly exist expensive export fewest figure first five four go graph group
    grouped growth hello help hey hi high higher hire hired hold hour hundred include including info information job
    know large larger last latest let like line live located long longer longest look low lower made make manage manager
    max maximum mean median min minimum minute money month monthly name named need never new newest next nine number ok
    okay old older oldest order ordered overall paid pay people percent percentage person pie plot previous price
    quarter rank rate ratio recent recently record report result return revenue row sale say second see sell seven share
    shortest six small smaller sold sort sorted spend spent split start started sum table take ten thank third thousand
    three time today tomorrow total trend twice two unique use used value want week weekly work worked working worst
    year yearly yesterday youngest"""
)
"""Words that questions about data are made of, whatever the data."""

SEARCH_STOP_WORDS = FILLERS | _COMMONEST | _INSTRUCTIONS | word_set("tbl dim fct")
"""Left out of keyword searches. Passages are indexed without them, so a change needs a new index format."""

PARAPHRASE_STOP_WORDS = word_set(
    """the a an of is are do does what whats which all please pls thanks we our have has 's 're in for at on during
    dollar dollars"""
)
"""Two questions that differ only in these have one answer. Most function words, such as "not", could change it."""
