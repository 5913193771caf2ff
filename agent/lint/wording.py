"""SQL expressions in plain words."""

import re
from datetime import date

from sqlglot import exp

from agent.calendar.wording import day_name
from agent.lint.blocks import Block, Blocks
from agent.lint.conditions import Conditions
from agent.lint.date_filters import DateFilters
from agent.sql.dates import date_part, day_of
from agent.sql.lineage import definitions
from agent.sql.nodes import is_aggregate, ref
from agent.text.formats import phrase
from agent.text.inflection import plural
from agent.text.lists import listed

_OPERATORS: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "−", exp.Mul: "×", exp.Div: "÷", exp.Mod: "modulo"}
_AGGREGATES = {"sum": "sum of", "anonymous": "sum of", "avg": "average", "min": "lowest", "max": "highest"}
_UNSAID = (
    *(exp.Alias, exp.Cast, exp.Round, exp.Nullif, exp.Lower, exp.Upper, exp.Trim, exp.Collate, exp.Escape),
    *(exp.Date, exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.DateStrToDate, exp.StrToDate, exp.Ordered),
)
_RANKS = exp.RowNumber, exp.Rank, exp.DenseRank
_VAGUE = {"name", "title", "ID", "code", "description", "status", "type", "date"}
_FORMAT_UNITS = {"%Y": "year", "%Y-%m": "month", "%Y-%m-%d": "day", "%w": "weekday", "%H": "hour", "%d": "day"}
_QUARTER = re.compile(r"\(month (of [\w ]+) (?:\+ 2\) ÷ 3|− 1\) ÷ 3 \+ 1)")


class Wording:
    def __init__(self, blocks: Blocks, today: date | None = None) -> None:
        self.blocks, self._query, self._today = blocks, blocks.query, today
        self.conditions = Conditions(self, DateFilters(blocks.query, today))
        self.names: dict[str, str] = {}
        """Short names for the figures that have been spelled out once."""

    def value(self, node: exp.Expr) -> str:
        told = self._value(node)
        return f"quarter {quarter[1]}" if (quarter := _QUARTER.fullmatch(told)) else self.names.get(told, told)

    def _value(self, node: exp.Expr) -> str:
        if part := date_part(node):
            return f"{part.unit.removesuffix(' of year')} of {self.value(part.column)}"
        if day := day_of(node, self._today, self._query.parameters):
            return day_name(day) if " " not in node.name else node.name
        if isinstance(node, exp.Lag | exp.Lead):
            return f"{'previous' if isinstance(node, exp.Lag) else 'next'} {self.value(node.this)}"
        if is_aggregate(node) and not isinstance(node, _RANKS):
            return self._aggregate(node)
        match node:
            case exp.Column():
                return self._column(node)
            case exp.Literal():
                return "today" if node.name == "now" else f"“{node.name}”" if node.is_string else node.name
            case exp.Placeholder():
                return f"“{self._query.parameters.get(node.name)!s}”"
            case exp.Paren():
                inner = self.value(node.this)
                return f"({inner})" if type(node.this) in _OPERATORS else inner
            case exp.Query():
                return self._subquery(node)
            case exp.Predicate() | exp.Not() | exp.Connector():
                return f"whether {self.conditions.tell(node)}"
        return self._calculation(node)

    def _calculation(self, node: exp.Expr) -> str:
        if type(node) in _OPERATORS:
            if isinstance(node, exp.Mul) and exp.Literal.number("1.0") in (node.this, node.expression):
                return self.value(node.expression if node.this.name == "1.0" else node.this)
            return f"{self._operand(node.this)} {_OPERATORS[type(node)]} {self._operand(node.expression)}"
        match node:
            case exp.Filter():
                return f"{self.value(node.this)} where {self.conditions.tell(node.expression.this)}"
            case exp.Case() | exp.If():
                return self._choice(node)
            case exp.Window():
                return self._window(node)
            case exp.DPipe() | exp.Concat() | exp.ConcatWs():
                return listed([self.value(column) for column in node.find_all(exp.Column, bfs=False)])
            case exp.Coalesce():
                given = [
                    self.value(part) for part in (node.this, *node.expressions) if not isinstance(part, exp.Literal)
                ]
                return " or else ".join(given)
            case exp.CurrentDate() | exp.CurrentTimestamp():
                return "today"
            case exp.TimeToStr():
                unit, when = _FORMAT_UNITS.get(node.text("format")), self.value(node.this)
                return f"{unit} of {when}" if unit else f"{when} written as “{node.text('format')}”"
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

    def _operand(self, node: exp.Expr) -> str:
        """In brackets where it would run on into its neighbour: "(sum of price × quantity) ÷ number of orders"."""
        told = self.value(node)
        runs_on = isinstance(node, exp.AggFunc) and any(f" {sign} " in told for sign in _OPERATORS.values())
        return f"({told})" if runs_on else told

    def _window(self, window: exp.Window) -> str:
        order, parts = window.args.get("order"), window.args.get("partition_by")
        within = f" within each {listed([self.value(part).removesuffix(' ID') for part in parts])}" if parts else ""
        if isinstance(window.this, _RANKS) and order:
            return f"rank by {self._sorting(order.expressions)}{within}"
        if isinstance(window.this, exp.Sum | exp.Avg | exp.Count):
            return f"{'running ' if order else '' if parts else 'overall '}{self.value(window.this)}{within}"
        return self.value(window.this) + within

    def _column(self, column: exp.Column) -> str:
        stored = self._query.source(column)
        if stored is None:
            defined = definitions(column)
            source = self.blocks.source_of(column)
            summarised = source is not None and source.inner is not None and source.inner.groups
            if len(defined) != 1:
                return phrase(column.name)
            told = self.value(defined[0])
            is_rank = defined[0].find(*_RANKS) is not None
            if summarised and source and source.inner and defined[0].find(exp.AggFunc) and not is_rank:
                return f"{told} per {self.groups(source.inner)}"
            return f"({told})" if type(defined[0]) in _OPERATORS and type(column.parent) in _OPERATORS else told
        name, source = phrase(stored.name), self.blocks.source_of(column)
        if source and (role := self._role(column)):
            return f"{role}'s {name}"
        owner = source.noun if source and source.stored else ""
        named_alike = (other for other in self._query.tree.find_all(exp.Column) if other.name == column.name)
        twice = not name.endswith(" ID") and len(set(map(self._query.source, named_alike)) - {None}) > 1
        vague = (name in _VAGUE or twice) and len(self._query.tables) > 1 and not name.startswith(f"{owner} ")
        return f"{owner} {name}" if owner and vague else name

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
            return f"number of {rows} where {self.conditions.tell(test)}"
        if isinstance(call, exp.Count):
            if isinstance(argument, exp.Star | exp.Literal):
                return f"number of {rows}"
            name = self.value(argument)
            if different or name.endswith(" ID"):
                return f"number of {'different ' * different}{plural(name.removesuffix(' ID'))}"
            return f"number of {rows} with a value for {name}"
        word, name = _AGGREGATES.get(call.key, f"{phrase(call.key)} of"), self.value(argument)
        if isinstance(call, exp.Min | exp.Max) and re.search(r"^[^−]*(\b(date|time)| at)$", name):
            word = "earliest" if isinstance(call, exp.Min) else "latest"
        return f"{word} {'different values of ' * different}{name}"

    def _choice(self, node: exp.Case | exp.If) -> str:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        subject = node.this if isinstance(node, exp.Case) else None
        told = [
            f"{self.value(branch.args['true'])} where " + self.conditions.tell(branch.this)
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
        filters = self.conditions.of(block)
        where = f" where {' and '.join(filters)}" if filters else ""
        return (
            f"{where}, first by {self.order(block)}" if block.select.args.get("limit") and self.order(block) else where
        )

    def rows(self, block: Block | None) -> str:
        """What a block's rows are, in the plural."""
        base = (block.unmatched or block.base) if block else None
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
        return self._sorting(order.expressions, block) if order else ""

    def _sorting(self, keys: list[exp.Ordered], block: Block | None = None) -> str:
        names = [self.value(block.meaning(key.this) if block else key.this) for key in keys]
        ways = ["highest" if key.args.get("desc") else "lowest" for key in keys]
        return listed([f"{name} ({way} first)" for name, way in zip(names, ways, strict=True)])


def _counted_test(call: exp.Expr, argument: exp.Expr) -> exp.Expr | None:
    """The condition in `SUM(CASE WHEN ... THEN 1 ELSE 0 END)` and other ways to count some rows."""
    is_test = isinstance(argument.unnest(), exp.Predicate | exp.Connector | exp.Not)
    if isinstance(call, exp.CountIf) or (isinstance(call, exp.Sum) and is_test):
        return argument
    if isinstance(argument, exp.Case) and argument.this is None and len(argument.args["ifs"]) == 1:
        branch, otherwise = argument.args["ifs"][0], argument.args.get("default")
        nothing = otherwise is None or (isinstance(call, exp.Sum) and otherwise.name == "0")
        if nothing and branch.args["true"].name in ("1", "1.0"):
            test: exp.Expr = branch.this
            return test
    return None
