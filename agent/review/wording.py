"""SQL expressions in plain words."""

import re
from collections.abc import Sequence
from datetime import date

from sqlglot import exp

from agent.formats import phrase, plural
from agent.review.blocks import Block, Blocks, conjuncts, is_aggregate, ref
from agent.review.dates import date_column, date_part, day_of
from agent.review.periods import Periods, tell_day

_COMPARISONS: dict[type[exp.Expr], tuple[str, str]] = {
    exp.EQ: ("is", "is not"),
    exp.NullSafeEQ: ("is", "is not"),
    exp.NEQ: ("is not", "is"),
    exp.NullSafeNEQ: ("is not", "is"),
    exp.GT: ("is more than", "is at most"),
    exp.GTE: ("is at least", "is less than"),
    exp.LT: ("is less than", "is at least"),
    exp.LTE: ("is at most", "is more than"),
}
_IN_TIME = {
    "is more than": "is after",
    "is less than": "is before",
    "is at least": "is on or after",
    "is at most": "is on or before",
}
_OPERATORS: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "−", exp.Mul: "×", exp.Div: "÷", exp.Mod: "modulo"}
_AGGREGATES = {"sum": "sum of", "anonymous": "sum of", "avg": "average", "min": "lowest", "max": "highest"}
_UNSAID = (
    *(exp.Alias, exp.Cast, exp.Round, exp.Nullif, exp.Lower, exp.Upper, exp.Trim, exp.Collate, exp.Escape),
    *(exp.Date, exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.DateStrToDate, exp.StrToDate, exp.Ordered),
)
_VAGUE = {"name", "title", "ID", "code", "description", "status", "type", "date"}
_MOST_LISTED = 6


def listed(items: Sequence[str], word: str = "and") -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return f" {word} ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


class Wording:
    def __init__(self, blocks: Blocks, today: date | None = None) -> None:
        self.blocks, self._query, self._today = blocks, blocks.query, today
        self.periods = Periods(blocks.query, today)

    def value(self, node: exp.Expr) -> str:
        if part := date_part(node):
            return f"{part.unit.removesuffix(' of year')} of {self.value(part.column)}"
        if day := day_of(node, self._today, self._query.parameters):
            return tell_day(day) if " " not in node.name else node.name
        if is_aggregate(node):
            return self._aggregate(node)
        match node:
            case exp.Column():
                return self._column(node)
            case exp.Literal():
                return "today" if node.name == "now" else f"“{node.name}”" if node.is_string else node.name
            case exp.Placeholder():
                return f"“{self._query.parameters.get(node.name)}”"
            case exp.Paren():
                inner = self.value(node.this)
                return f"({inner})" if type(node.this) in _OPERATORS else inner
            case exp.Query():
                return self._subquery(node)
            case exp.Predicate() | exp.Not() | exp.Connector():
                return f"whether {self.condition(node)}"
        return self._calculation(node)

    def _calculation(self, node: exp.Expr) -> str:
        if type(node) in _OPERATORS:
            if isinstance(node, exp.Mul) and exp.Literal.number("1.0") in (node.this, node.expression):
                return self.value(node.expression if node.this.name == "1.0" else node.this)
            return f"{self.value(node.this)} {_OPERATORS[type(node)]} {self.value(node.expression)}"
        match node:
            case exp.Filter():
                return f"{self.value(node.this)} where {self.condition(node.expression.this)}"
            case exp.Case() | exp.If():
                return self._choice(node)
            case exp.Window():
                return (
                    f"{'running ' if node.args.get('order') else 'overall '}{self.value(node.this)}"
                    if isinstance(node.this, exp.Sum | exp.Avg | exp.Count)
                    else self.value(node.this)
                )
            case exp.Lag() | exp.Lead():
                return f"{'previous' if isinstance(node, exp.Lag) else 'next'} {self.value(node.this)}"
            case exp.DPipe() | exp.Concat() | exp.ConcatWs():
                return listed([self.value(column) for column in node.find_all(exp.Column, bfs=False)])
            case exp.Coalesce():
                given = [
                    self.value(part) for part in (node.this, *node.expressions) if not isinstance(part, exp.Literal)
                ]
                return " or else ".join(given)
            case exp.CurrentDate() | exp.CurrentTimestamp():
                return "today"
            case exp.Interval():
                return f"{node.name} {node.text('unit').lower()}".strip()
        if isinstance(node, _UNSAID):
            return self.value(node.this)
        if not isinstance(node, exp.Func):
            return node.sql(self._query.dialect).lower()
        name = phrase(node.name if isinstance(node, exp.Anonymous) else node.sql_name())
        arguments = [self.value(argument) for argument in node.iter_expressions()]
        if name in ("date", "datetime", "julianday"):
            return " ".join(argument.strip("“”") for argument in arguments)
        return f"{name} of {listed(arguments)}" if arguments else name

    def _column(self, column: exp.Column) -> str:
        stored = self._query.source(column)
        if stored is None:
            definitions = self.blocks.definitions(column)
            source = self.blocks.source_of(column)
            summarised = source is not None and source.inner is not None and source.inner.groups
            if len(definitions) != 1:
                return phrase(column.name)
            told = self.value(definitions[0])
            if summarised and source and source.inner and definitions[0].find(exp.AggFunc):
                return f"{told} per {self.groups(source.inner)}"
            return f"({told})" if type(definitions[0]) in _OPERATORS and type(column.parent) in _OPERATORS else told
        name, source = phrase(stored.name), self.blocks.source_of(column)
        if source and (role := self._role(column)):
            return f"{role}'s {name}"
        owner = source.noun if source and source.stored else ""
        return f"{owner} {name}" if owner and name in _VAGUE and len(self._query.tables) > 1 else name

    def _role(self, column: exp.Column) -> str:
        """ "manager", for the second copy of a table that is joined to itself on `manager_id`."""
        block = self.blocks.around(column)
        for pair in block.equalities if block else ():
            for target, pointer in (pair, pair[::-1]):
                ends = self._query.source(target), self._query.source(pointer)
                if ref(target).source == ref(column).source and ends[0] and ends[1] and ends[0].table == ends[1].table:
                    source = self.blocks.source_of(target)
                    own_key = phrase(ends[0].name) in ("ID", f"{source.noun if source else ''} ID")
                    if own_key and ends[0] != ends[1]:
                        return phrase(ends[1].name).removesuffix(" ID").replace("reports to", "manager")
        return ""

    def _aggregate(self, call: exp.Expr) -> str:
        argument = call.expressions[0] if isinstance(call, exp.Anonymous) else call.this
        different = isinstance(argument, exp.Distinct)
        if different:
            argument = argument.expressions[0]
        rows = self.rows(self.blocks.around(call))
        if argument is None:
            return phrase(call.key)
        if isinstance(call, exp.Count | exp.Sum | exp.CountIf) and (test := _counted_test(call, argument)) is not None:
            return f"number of {rows} where {self.condition(test)}"
        if isinstance(call, exp.Count):
            if isinstance(argument, exp.Star | exp.Literal):
                return f"number of {rows}"
            name = self.value(argument)
            if different or name.endswith(" ID"):
                return f"number of {'different ' * different}{plural(name.removesuffix(' ID'))}"
            return f"number of {rows} with a value for {name}"
        word, name = _AGGREGATES.get(call.key, f"{phrase(call.key)} of"), self.value(argument)
        if isinstance(call, exp.Min | exp.Max) and re.search(r"\b(date|time)$| at$", name):
            word = "earliest" if isinstance(call, exp.Min) else "latest"
        return f"{word} {'different values of ' * different}{name}"

    def _choice(self, node: exp.Case | exp.If) -> str:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        subject = node.this if isinstance(node, exp.Case) else None
        told = [
            f"{self.value(branch.args['true'])} where " + self.condition(branch.this)
            if subject is None
            else f"{self.value(branch.args['true'])} where {self.value(subject)} is {self.value(branch.this)}"
            for branch in branches
        ]
        otherwise = node.args.get("default") or node.args.get("false")
        if otherwise is not None and not isinstance(otherwise, exp.Null) and otherwise.name != "0":
            told.append(f"otherwise {self.value(otherwise)}")
        return told[0] if len(told) == 1 else f"({', '.join(told)})"

    def _subquery(self, query: exp.Expr) -> str:
        told = []
        for block in self.blocks.branches(query):
            what = listed([self.value(item) for item in block.select.selects])
            rows = "" if self.rows(block) in what or not block.sources else f" of {self.rows(block)}"
            told.append(f"the {what}{rows}{self.restriction(block)}")
        joint = {"except": " but not ", "intersect": " and also "}.get(query.unnest().key, " or ")
        return joint.join(told)

    def restriction(self, block: Block) -> str:
        filters = self.filters(block)
        where = f" where {' and '.join(filters)}" if filters else ""
        return (
            f"{where}, first by {self.order(block)}" if block.select.args.get("limit") and self.order(block) else where
        )

    def rows(self, block: Block | None) -> str:
        """What a block's rows are, in the plural."""
        base = block.base if block else None
        if block and base is None and len(block.sources) == 1:
            [base] = block.sources.values()
        if base and base.inner and base.inner.groups:
            return plural(self.groups(base.inner))
        return plural(base.noun) if base else "matches" if block and block.joins else "rows"

    def groups(self, block: Block) -> str:
        names = list(dict.fromkeys(re.sub(r"(?<!first)(?<!last) (ID|name)$", "", self.value(g)) for g in block.groups))
        return listed(names)

    def order(self, block: Block) -> str:
        order = block.select.args.get("order")
        return listed(
            [
                f"{self.value(block.meaning(key.this))} ({'highest' if key.args.get('desc') else 'lowest'} first)"
                for key in (order.expressions if order else ())
            ]
        )

    def filters(self, block: Block, *, dates: bool = True) -> list[str]:
        """The conditions of a block, without those that join its tables or tie it to an outer query."""
        later = [*conjuncts(block.select.args.get("having")), *conjuncts(block.select.args.get("qualify"))]
        return self._all([c for c in (*block.conditions, *later) if not _is_join(c)], dates)

    def _all(self, conditions: list[exp.Expr], dates: bool = True) -> list[str]:
        """Two bounds on one date become one period."""
        periods = self.periods.of(conditions)
        said = {id(condition) for period in periods for condition in period.conditions}
        said -= {
            id(c)
            for c in conditions
            if any(
                re.search(r" \d\d:", part.name) and "23:59" not in part.name and "00:00:00" not in part.name
                for part in c.find_all(exp.Literal)
            )
        }
        by_column: dict[str, list[str]] = {}
        for period in periods if dates else ():
            if all(id(condition) in said for condition in period.conditions):
                by_column.setdefault(phrase(period.column.name), []).append(period.phrase)
            else:
                said -= {id(condition) for condition in period.conditions}
        told = [self._test(condition, negated=False) for condition in conditions if id(condition) not in said]
        return told + [f"{column} is {listed(phrases, 'or')}" for column, phrases in by_column.items()]

    def condition(self, node: exp.Expr) -> str:
        return " and ".join(self._all(conjuncts(node)))

    def _test(self, node: exp.Expr, negated: bool) -> str:
        node = node.this if isinstance(node, exp.Escape) else node
        while isinstance(node, exp.Paren):
            node = node.this
        negated ^= bool(node.args.get("negate"))
        is_ = "is not" if negated else "is"
        match node:
            case exp.Not():
                return self._test(node.this, not negated)
            case exp.Or():
                return f"{'neither' if negated else 'either'} " + (" nor " if negated else " or ").join(
                    self.condition(branch) for branch in node.flatten()
                )
            case exp.And():
                return f"it is not so that {self.condition(node)}" if negated else self.condition(node)
            case exp.Is():
                return f"{self.value(node.this)} {is_} {'empty' if isinstance(node.expression, exp.Null) else self.value(node.expression)}"
            case exp.Between():
                ends = self.value(node.args["low"]), self.value(node.args["high"])
                return f"{self.value(node.this)} {is_} between {ends[0]} and {ends[1]}"
            case exp.In():
                inner = node.args.get("query")
                options = (
                    f"among {self.value(inner)}" if inner else listed([self.value(o) for o in node.expressions], "or")
                )
                return f"{self.value(node.this)} {is_} {options}"
            case exp.Like() | exp.ILike():
                return f"{self.value(node.this)} {self._pattern(node.expression, negated)}"
            case exp.Exists():
                found = [f"{self.rows(block)}{self.restriction(block)}" for block in self.blocks.branches(node.this)]
                return f"there are {'no ' * negated}related {listed(found, 'or')}"
        if type(node) not in _COMPARISONS:
            told = node.sql(self._query.dialect) if isinstance(node, exp.Predicate) else self.value(node)
            return f"{told} {is_} true"
        verb = _COMPARISONS[type(node)][negated]
        column = date_column(node.this)
        if column is not None and re.search(r"\b(date|time)$| at$", self.value(column)):
            verb = _IN_TIME.get(verb, verb)
        return f"{self.value(node.this)} {verb} {self.value(node.expression)}"

    def _pattern(self, pattern: exp.Expr, negated: bool) -> str:
        plain = re.fullmatch(r"(%?)([^%_]+)(%?)", pattern.name) if isinstance(pattern, exp.Literal) else None
        if plain is None:
            return f"{'does not match' if negated else 'matches'} {self.value(pattern)}"
        verbs = {
            ("%", "%"): ("contains", "does not contain"),
            ("", "%"): ("starts with", "does not start with"),
            ("%", ""): ("ends with", "does not end with"),
            ("", ""): ("is", "is not"),
        }
        return f"{verbs[plain[1], plain[3]][negated]} “{plain[2]}”"


def _is_join(condition: exp.Expr) -> bool:
    sides = condition.this, condition.args.get("expression")
    return (
        isinstance(condition, exp.EQ)
        and all(isinstance(side, exp.Column) for side in sides)
        and len({side.table for side in sides}) == 2
    )


def _counted_test(call: exp.Expr, argument: exp.Expr) -> exp.Expr | None:
    """The condition in `SUM(CASE WHEN ... THEN 1 ELSE 0 END)` and other ways to count some rows."""
    if isinstance(call, exp.CountIf) or (isinstance(call, exp.Sum) and isinstance(argument.unnest(), exp.Predicate)):
        return argument
    if isinstance(argument, exp.Case) and argument.this is None and len(argument.args["ifs"]) == 1:
        branch, otherwise = argument.args["ifs"][0], argument.args.get("default")
        nothing = otherwise is None or (isinstance(call, exp.Sum) and otherwise.name == "0")
        if nothing and branch.args["true"].name in ("1", "1.0"):
            test: exp.Expr = branch.this
            return test
    return None
