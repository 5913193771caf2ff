"""The questions back about doubtful names, and the query for each answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.database.database import Database
from agent.entities.literals.filters import Filter, Target
from agent.entities.outcomes import Ambiguous, Option
from agent.entities.ranking import MAX_CANDIDATES
from agent.entities.repair.compared_name import ComparedName, Pick, by_value
from agent.sql.splice import Edit, splice
from agent.text.keys import twin
from agent.text.lists import listed

ALL = "All of them"
NEAREST = "Use the nearest for each"
_REWRITTEN = ("widened", "repaired")


@dataclass(frozen=True)
class Choices:
    sql: str
    database: Database
    names: Sequence[ComparedName]
    repairs_are_shown: bool
    """If they are not, an option leaves other slips as typed, so that they are repaired and shown once it is picked."""

    def written(self, chosen: Mapping[ComparedName, Sequence[Target]], *, listed: bool = False) -> str:
        """The query with these values for these names."""
        by_filter: dict[Filter, list[ComparedName]] = {}
        for one in self.names:
            by_filter.setdefault(one.found, []).append(one)
        edits: list[Edit] = []
        escapes: list[Edit] = []
        for found, members in by_filter.items():
            is_chosen = any(one in chosen for one in members)
            if is_chosen or (self.repairs_are_shown and any(one.name.kind in _REWRITTEN for one in members)):
                targets = [target for one in members for target in chosen.get(one) or self._kept(one, is_chosen)]
                edits += found.edits(targets, self.database, self.sql, listed=listed and is_chosen)
            elif (computed := found.first.computed) and computed.slot.escape and members[0].name.kind != "held":
                escapes.append(computed.slot.escape)
        escapes = [one for one in escapes if not any(edit.start < one.start < edit.end for edit in edits)]
        return splice(self.sql, edits + escapes)

    def namesakes(self, one: ComparedName) -> Ambiguous:
        name, count = one.name, one.count(one.name.targets)
        options = self._options(one, one.picks(name.targets, MAX_CANDIDATES, each_person=True))
        shared = name.typed if one.found.either and name.kind == "held" else name.targets[0].text.strip()
        return Ambiguous(
            f"{count:,} people in {one.place} are called “{shared}”. Which do you mean?{_more(count)}",
            (*options, Option(ALL, self.written({one: name.targets}, listed=True))),
        )

    def about_one(self, one: ComparedName) -> Ambiguous:
        """Its text only asks: the caller says first what is wrong with the name."""
        options = self._options(one, one.picks(one.nearest, MAX_CANDIDATES, each_person=one.wants_one))
        likely = one.name.likely
        count = one.count(likely) if one.wants_one else len(by_value(likely))
        if count > 1:
            everything = Option(ALL, self.written({one: likely}, listed=True))
            among = f"It may be any of {count:,}. " * (count > len(options))
            return Ambiguous(f"{among}Which do you mean?{_more(count)}", (*options, everything))
        ask = "Did you mean this one?" if len(options) == 1 else "Did you mean one of these?"
        return Ambiguous(ask if options else "", options)

    def about_all(self, doubts: Sequence[ComparedName]) -> Ambiguous:
        """One question for the doubtful members of a query's lists. Each option settles every one of them."""
        distinct = list({twin(one.name.typed): one for one in doubts}.values())
        everything = Option(ALL, self.written({one: one.name.likely for one in doubts}, listed=True))
        if len(distinct) == 1:
            picks = distinct[0].picks(distinct[0].name.likely, MAX_CANDIDATES, each_person=False)
            options = [Option(pick.label, self._with_value(doubts, pick.text), pick.personal) for pick in picks]
            options += [everything] if len(picks) > 1 else []
        else:
            nearest = Option(NEAREST, self.written({one: _nearest(one) for one in doubts}, listed=True))
            has_rivals = any(len(by_value(one.name.likely)) > 1 for one in doubts)
            options = (
                [nearest, everything] if nearest.sql != everything.sql else [everything if has_rivals else nearest]
            )
        ask = "Which do you mean?" if len(options) > 1 else "Is that what you mean?"
        if options == [everything]:
            ask = "Do you mean all of them? If not, ask again with more of each name."
        return Ambiguous("\n".join([*map(_may_be, distinct), ask]), tuple(options))

    def _options(self, one: ComparedName, picks: Sequence[Pick]) -> tuple[Option, ...]:
        return tuple(
            Option(pick.label, self.written({one: pick.targets}, listed=pick.listed), pick.personal) for pick in picks
        )

    def _with_value(self, doubts: Sequence[ComparedName], value: str) -> str:
        """A query may hold one list twice."""
        chosen = {
            one: [target for target in one.name.likely if twin(target.text) == twin(value)] or _nearest(one)
            for one in doubts
        }
        return self.written(chosen, listed=True)

    def _kept(self, one: ComparedName, is_for_a_pick: bool) -> Sequence[Target]:
        name = one.name
        if name.kind == "held" or (name.is_found and self.repairs_are_shown):
            return name.targets
        # It matches nothing, and when the pick is checked nobody will be there to insist on its spelling.
        return [] if name.exact and is_for_a_pick and not name.is_found else [one.found.as_typed(name.typed)]


def _nearest(one: ComparedName) -> Sequence[Target]:
    """Values that are equally near are all the nearest, since to take one of them would be a guess."""
    return one.name.likely if one.name.is_tied else by_value(one.name.likely)[0]


def _may_be(one: ComparedName) -> str:
    values = [f"“{spellings[0].text.strip()}”" for spellings in by_value(one.name.likely)]
    count = f"any of {len(values):,}: " if len(values) > 1 else ""
    return f"“{one.name.typed}” may be {count}{listed(values, 'or')}."


def _more(count: int) -> str:
    return " If it is none of these, ask again with more of the name." if count > MAX_CANDIDATES else ""
