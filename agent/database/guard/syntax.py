"""The guard's first layer: one statement, made only of known syntax and known functions."""

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from agent.core.errors import BadQuery, ForeignSyntax, Refused
from agent.database.guard.forms import READ_ONLY, check_nodes
from agent.database.guard.functions import BEFORE_BRACKETS, BEFORE_BRACKETS_IN_WAREHOUSES, functions_of, is_known
from agent.database.guard.lexing import QUOTING, TEXT_TOKENS, WAREHOUSES, check_quoting, not_as_written, plain_text
from agent.database.guard.pipes import has_pipes
from agent.database.guard.unread import call_around, unread
from agent.database.spelling import Spelling, nearest
from agent.sql.splice import Edit, splice

# sqlglot logs what it does not understand, with the query's text.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

MAX_SQL_CHARACTERS = 100_000

_WRITES = re.compile(r"(?i)alter|comment|create|delete|drop|grant|insert|merge|rename|replace|revoke|truncate|update")
_COMMANDS = re.compile(
    r"(?i)analyze|attach|begin|call|checkpoint|cluster|commit|copy|deallocate|declare|desc|describe|detach|discard|do|"
    r"exec|execute|explain|export|flush|handler|import|install|kill|listen|load|lock|notify|optimize|pragma|prepare|"
    r"refresh|reindex|reset|rollback|savepoint|set|show|shutdown|start|summarize|unlock|use|vacuum"
)
_KEEP_TEXT = ("sqlite", *QUOTING)
_BORROWED = {TokenType.ILIKE, TokenType.DCOLON, TokenType.SEMI, TokenType.ANTI}
_TRANSLATED = {
    **dict.fromkeys(("tsql", "oracle"), frozenset((*_BORROWED, TokenType.QUALIFY, TokenType.LIMIT))),
    **dict.fromkeys(("trino", "bigquery"), frozenset(_BORROWED)),
}
"""Syntax that these engines lack. A query with some could not run as it is written, so it is generated anew."""
_STARTS_A_STATEMENT = re.compile(
    r"(?i)alter|backup|begin|break|bulk|checkpoint|close|commit|continue|create|dbcc|deallocate|declare|delete|deny|"
    r"drop|dump|exec|execute|fetch|goto|grant|if|insert|kill|load|merge|open|print|raiserror|readtext|reconfigure|"
    r"restore|return|revert|revoke|rollback|save|set|setuser|shutdown|trigger|truncate|update|updatetext|use|waitfor|"
    r"while|writetext"
)
"""SQL Server needs no semicolon before these, where the parser may see an alias."""
_UNKNOWN_TO_THE_PARSER = "askrow as written "
_JSON_KEYS = (TokenType.STRING, TokenType.NUMBER)
_BEFORE_TEXT = {"sqlite": {"null"}, "mysql": {"null", "date", "time", "timestamp", "interval", "binary", "set"}}
"""Any other type's name before a result's text is, to these servers, a column with an alias."""
_CONTINUE_A_VALUE = {"as", "and", "or", "when", "then", "else", "end", "+", "-", "=", "<", ">", "<=", ">=", "<>"}
_NO_CLAUSE_AFTER = (TokenType.DISTINCT, TokenType.DOT)
_BIGQUERY_TABLE = re.compile(r"(?:`[^`]+`|[\w*.-])+")
_TAKES_A_LAMBDA = re.compile(r"(?i)(list_|array_)?(transform|apply|filter|reduce)")


@dataclass(frozen=True)
class Parsed:
    sql: str
    tokens: list[Token]
    tree: exp.Expr
    """Its nodes' offsets point into `sql`."""
    unread: tuple[int, ...] = ()
    """The positions of the tokens that the tree does not account for."""


def read_query(sql: str, spelling: Spelling, functions: Collection[str], *, from_server: bool = False) -> Parsed:
    """Check the SQL, and give it in the form to show and send: no comments, and nothing the parser did not see.

    A view's definition comes `from_server`, which has read it already, and keeps its text.
    """
    if len(sql) > MAX_SQL_CHARACTERS:
        raise BadQuery(f"The query is over {MAX_SQL_CHARACTERS:,} characters long. Shorten it.")
    if re.search("[\0\ud800-\udfff]", sql):
        raise BadQuery("The query holds a NUL or bytes that are not text. Remove them.")
    first = parse(sql.lstrip("\ufeff"), spelling)
    if spelling.dialect == "duckdb" and (brackets := _plain_arrows(first)):
        first = parse(splice(first.sql, brackets), spelling)
    if spelling.dialect == "bigquery" and (names := list(_in_backticks(first))):
        first = parse(splice(first.sql, names), spelling)
    if spelling.dialect == "clickhouse" and (edits := list(_clickhouses_shorthand(first))):
        first = parse(splice(first.sql, edits), spelling)
    check_nodes(first.tree, spelling.dialect)
    if spelling.dialect == "mysql" and any(token.token_type is TokenType.DPIPE for token in first.tokens):
        # Meant as joining text, it would give 0 or 1 and no error.
        raise BadQuery("On MySQL, || does not join text. Write CONCAT(a, b), or OR.")
    # Regenerating can change a query's meaning. It is left for the engines whose way of reading text is not known here.
    is_foreign = any(token.token_type in _TRANSLATED.get(spelling.dialect, ()) for token in first.tokens)
    is_foreign |= spelling.dialect in WAREHOUSES and has_pipes(first.tokens)
    keeps_text = from_server or (spelling.dialect in _KEEP_TEXT and not is_foreign)
    clean = plain_text(first.sql, first.tokens, spelling) if keeps_text else _regenerated(first, spelling)
    parsed = first
    if clean != first.sql or not keeps_text:
        parsed = parse(clean, spelling)
        check_nodes(parsed.tree, spelling.dialect)
        if plain_text(parsed.sql, parsed.tokens, spelling) != parsed.sql:
            raise BadQuery("The query cannot be read the same way twice. Write it more plainly.")
    if spelling.dialect in QUOTING and not from_server:
        check_quoting(parsed.sql, parsed.tokens, spelling.dialect)
        if parsed.unread:
            word = parsed.tokens[parsed.unread[0]]
            message = f"The SQL at line {word.line}, column {word.col} is not supported. Write it more plainly."
            raise not_as_written(message, spelling.dialect)
    _check_statements(parsed, spelling.dialect)
    if spelling.dialect in _BEFORE_TEXT:
        _check_typed_text(parsed.tokens, spelling)
    _check_calls(parsed, functions, spelling)
    return parsed


def parse(sql: str, spelling: Spelling) -> Parsed:
    try:
        tokens = spelling.grammar.tokenize(sql)
    except SqlglotError:
        raise BadQuery("The SQL cannot be read: a quote or a comment is not closed.") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise BadQuery("The query is empty. Send a SELECT.")
    starts = [tokens[0], *(after for before, after in pairwise(tokens) if before.token_type is TokenType.SEMICOLON)]
    words = [token.text.partition(" ")[0] for token in starts]
    if any(_WRITES.fullmatch(word) for word in words):
        raise Refused(READ_ONLY)
    if len(starts) > 1:
        raise Refused("Only one statement can run at a time. Send a single SELECT.")
    if _COMMANDS.fullmatch(words[0]):
        raise Refused(f"I can only read data, so {words[0].upper()} is not allowed. Send a single SELECT.")
    if words[0].upper() not in ("SELECT", "WITH", "FROM", "VALUES", "("):
        raise BadQuery("That is not a query. It must start with SELECT or WITH.")
    try:
        tree, passed_over = _whole_tree(sql, tokens, spelling)
    except (SqlglotError, ValueError, TypeError, AttributeError, IndexError, KeyError) as error:
        # The parser's builders fail with plain Python errors on some wrong arguments.
        raise _unreadable(error, tokens) from None
    if isinstance(tree, exp.DML | exp.DDL) and not isinstance(tree, exp.Query):
        raise Refused(READ_ONLY)
    if not isinstance(tree, exp.Query | exp.Values):
        raise BadQuery("That is not a query. It must start with SELECT or WITH.")
    return Parsed(sql, tokens, tree, passed_over)


def _whole_tree(sql: str, tokens: list[Token], spelling: Spelling) -> tuple[exp.Expr | None, tuple[int, ...]]:
    """A call of which the parser dropped an argument is read again as that of an unknown function."""
    parser = spelling.grammar.parser_class
    kept: dict[int, Token] = {}
    while True:
        tree = _tree(sql, tokens, spelling, kept.values())
        lost = tuple(unread(sql, tokens, tree, spelling.grammar)) if tree and spelling.dialect in _KEEP_TEXT else ()
        before = len(kept)
        for position in lost:
            for name in call_around(tokens, position):
                known = name.text.upper() in parser.FUNCTIONS or name.text.upper() in parser.FUNCTION_PARSERS
                if known and name.token_type is TokenType.VAR and name.start not in kept:
                    kept[name.start] = name
                    break
        if len(kept) == before:
            return tree, lost


def _tree(sql: str, tokens: list[Token], spelling: Spelling, kept: Collection[Token]) -> exp.Expr | None:
    """The parser leaves a call alone if it does not know the function, so some are renamed while it reads."""
    for token in kept:
        token.text = _UNKNOWN_TO_THE_PARSER + token.text
    [tree] = spelling.grammar.parser().parse(tokens, sql)
    for token in kept:
        token.text = token.text.removeprefix(_UNKNOWN_TO_THE_PARSER)
    for node in tree.find_all(exp.Anonymous, exp.Identifier) if tree and kept else ():
        if isinstance(node.this, str):
            node.set("this", node.this.removeprefix(_UNKNOWN_TO_THE_PARSER))
    return tree


def _plain_arrows(parsed: Parsed) -> list[Edit]:
    """In a function's arguments the parser takes `column -> 'key'` for a lambda, and DuckDB rejects `x -> y`."""
    edits = []
    for node in parsed.tree.find_all(exp.Lambda):
        call = node.parent
        name = call.name if isinstance(call, exp.Anonymous) else call.sql_name() if isinstance(call, exp.Func) else ""
        start = node.expressions[0].meta.get("start")
        if start is None:
            continue
        found = [token for token in parsed.tokens if token.start >= start]
        arrow = next((at for at, token in enumerate(found) if token.text in ("->", ":")), None)
        if arrow is None or found[arrow].token_type is not TokenType.ARROW:
            continue
        if _TAKES_A_LAMBDA.fullmatch(name) and node.arg_key != "this":
            bracketed = found[arrow - 1].token_type is TokenType.R_PAREN
            names = parsed.sql[start : found[arrow - 1 - bracketed].end + 1]
            opening = parsed.tokens[-len(found) - bracketed].start
            edits.append(Edit(opening, found[arrow].end + 1, f"lambda {names}:"))
        elif len(found) > 2 and found[1].token_type is TokenType.ARROW and found[2].token_type in _JSON_KEYS:
            end = found[2].end + 1
            edits += [Edit(found[0].start, found[0].start, "("), Edit(end, end, ")")]
    return edits


def _in_backticks(parsed: Parsed) -> Iterator[Edit]:
    """A table's name with a dash or a star in it is several tokens, of which the parser keeps the place of one."""
    for table in parsed.tree.find_all(exp.Table):
        parts = table.parts
        if any(re.search(r"[-*.]", part.name) and not part.args.get("quoted") for part in parts) or "." in table.name:
            name = ".".join(part.name for part in parts)
            written = _BIGQUERY_TABLE.match(parsed.sql, parts[0].meta_get("start") or 0)
            if written and written[0].replace("`", "") == name:
                yield Edit(*written.span(), f"`{name}`")
            elif "." not in table.name:
                raise BadQuery("Write the whole name of a table with a dash or a star in backticks.")


def _clickhouses_shorthand(parsed: Parsed) -> Iterator[Edit]:
    """Spells out `IN name` for a name that WITH gives to a query, and drops FORMAT, which the driver chooses."""
    queries = {cte.alias for cte in parsed.tree.find_all(exp.CTE) if not cte.args.get("scalar")}
    for test in parsed.tree.find_all(exp.In) if queries else ():
        name = test.args.get("field")
        if isinstance(name, exp.Column) and not name.table and name.name in queries:
            start, end = name.this.meta["start"], name.this.meta["end"] + 1
            yield Edit(start, end, f"(SELECT * FROM {parsed.sql[start:end]})")
    is_formatted = any(query.args.get("format") for query in parsed.tree.find_all(exp.Query))
    if is_formatted and parsed.tokens[-2].token_type is TokenType.FORMAT:
        yield Edit(parsed.tokens[-2].start, len(parsed.sql), "")


def _unreadable(error: Exception, tokens: list[Token]) -> BadQuery | Refused:
    if any(token.token_type is TokenType.INTO for token in tokens):
        return Refused(READ_ONLY)
    if not isinstance(error, ParseError) or not error.errors:
        return BadQuery("The SQL cannot be read. Check its syntax and its functions' arguments.")
    detail = error.errors[0]
    cause = re.sub(r" but got .*| for <class.*", "", str(detail["description"]), flags=re.DOTALL).rstrip(".")
    near = str(detail["highlight"])
    # Quoted text may be a stored value, which messages never repeat.
    place = f" near {near}" if re.fullmatch(r"[A-Za-z_ (),.*=<>]{1,40}", near) else ""
    return BadQuery(f"The SQL has a syntax error{place} (line {detail['line']}, column {detail['col']}): {cause}.")


def _regenerated(parsed: Parsed, spelling: Spelling) -> str:
    """Uses up the tree. Inner nodes come first, as some are replaced by their text."""
    grammar = spelling.grammar
    for node in reversed(list(parsed.tree.find_all(exp.Placeholder, exp.Table))):
        if isinstance(node, exp.Placeholder):
            node.replace(exp.var(f":{node.name}"))
        elif isinstance(node, exp.Table) and is_dual(node):
            node.set("this", exp.var(node.name))
    try:
        return grammar.generate(parsed.tree, copy=False, comments=False, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        raise BadQuery(f"This database cannot run that: {str(error).splitlines()[0]}") from None


def is_dual(table: exp.Table) -> bool:
    return table.name.lower() == "dual" and not table.db and not table.this.args.get("quoted")


def _check_statements(parsed: Parsed, dialect: str) -> None:
    """Ways to start another statement, or to change the query's order, that the parser reads as part of one query."""
    for token, following in pairwise([*parsed.tokens, parsed.tokens[0]]):
        if f"{token.text} {following.text}".lower() in ("merge join", "fetch first", "fetch next"):
            continue
        if dialect == "tsql" and _STARTS_A_STATEMENT.fullmatch(parsed.sql, token.start, token.end + 1):
            raise Refused(f"{token.text.upper()} would start another statement. If it is a name, put it in brackets.")
        if dialect == "snowflake" and token.token_type is TokenType.DARROW:
            raise Refused("On Snowflake, ->> starts another statement. To read JSON, write value:key.")
        if token.token_type is TokenType.PIPE_GT:
            raise BadQuery("Pipe syntax is not supported. Write a plain SELECT.")


def _check_typed_text(tokens: list[Token], spelling: Spelling) -> None:
    types, own = spelling.grammar.parser_class.TYPE_TOKENS, _BEFORE_TEXT[spelling.dialect]
    in_results = [False]  # For each open bracket.
    for at, (word, text) in enumerate(pairwise(tokens)):
        kind, before = word.token_type, tokens[at - 1].token_type
        if kind is TokenType.L_PAREN:
            in_results.append(False)
        elif kind is TokenType.R_PAREN and len(in_results) > 1:
            in_results.pop()
        elif kind is TokenType.SELECT or (kind is TokenType.FROM and before not in _NO_CLAUSE_AFTER):
            in_results[-1] = kind is TokenType.SELECT
        elif in_results[-1] and kind in types and text.token_type in TEXT_TOKENS:
            continues = at + 2 < len(tokens) and tokens[at + 2].text.lower() in _CONTINUE_A_VALUE
            if word.text.lower() not in own and not (continues and tokens[at + 2].token_type not in TEXT_TOKENS):
                message = f"This database has no {word.text.upper()} '…'. Write the text alone, or add AS."
                raise ForeignSyntax(message, spelling.dialect)


def _check_calls(parsed: Parsed, functions: Collection[str], spelling: Spelling) -> None:
    """Goes by the text: the parser gives many functions another's name, and the server sees only the text."""
    tokens, dialect, types = parsed.tokens, spelling.dialect, spelling.grammar.parser_class.TYPE_TOKENS
    is_warehouse = dialect in WAREHOUSES
    keywords = BEFORE_BRACKETS_IN_WAREHOUSES if is_warehouse or dialect == "duckdb" else BEFORE_BRACKETS
    # Where the parser saw a call and no syntax, a keyword is the name of somebody's own function.
    nodes = list(parsed.tree.walk())
    calls = {node.meta_get("start") for node in nodes if isinstance(node, exp.Anonymous)}
    declared = {
        node.this.meta.get("start")
        for node in nodes
        if isinstance(node, exp.TableAlias) and node.this is not None and node.args.get("columns")
    }
    for index, (token, following) in enumerate(pairwise(tokens)):
        if following.token_type is not TokenType.L_PAREN or token.start in declared:
            continue
        if token.token_type in types and tokens[index - 1].token_type in (TokenType.ALIAS, TokenType.DCOLON):
            continue  # The size of a type, as in CAST(a AS DEC(15, 4)).
        quoted = token.token_type is TokenType.IDENTIFIER
        if token.token_type in TEXT_TOKENS or not (quoted or re.match(r"[A-Za-z_$]|[^\x00-\x7f]", token.text)):
            continue
        name = token.text if quoted else token.text.lower()
        while index >= 2 and tokens[index - 1].token_type is TokenType.DOT:
            index -= 2
            name = f"{tokens[index].text.lower()}.{name}"
        if is_known(name, dialect) or name.lower() in functions:
            continue
        word = name.rpartition(" ")[2]
        is_syntax = word in keywords or (is_warehouse and token.token_type in types and "." not in name)
        if quoted or not is_syntax or (token.start in calls and (is_warehouse or word not in BEFORE_BRACKETS)):
            raise UnknownFunction(
                f"The function {name} is not allowed.{nearest(name, functions_of(dialect))} "
                "If it is safe, an operator can add it to the database's `functions`."
            )


class UnknownFunction(Refused, BadQuery):
    """Refused as it stands, though its writer may have another function for the job."""
