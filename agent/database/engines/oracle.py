"""Oracle, through python-oracledb: a read-only transaction, which does not hold for SYS or against DDL."""

from typing import Any

from agent.database.checked import Statement
from agent.database.engines.alchemy import AlchemyEngine
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Rows, Session, arguments, rows_of

_POWERS = """
SELECT privilege FROM session_privs
WHERE privilege NOT IN ('CREATE SESSION', 'SELECT ANY TABLE', 'READ ANY TABLE', 'SET CONTAINER')
UNION SELECT privilege FROM user_tab_privs_recd WHERE privilege IN ('INSERT', 'UPDATE', 'DELETE', 'ALTER')
UNION SELECT 'it owns tables' FROM user_tables
"""


class Oracle(AlchemyEngine):
    dialect = "oracle"
    install = "oracle"
    every_schema = False

    def connect_arguments(self) -> dict[str, Any]:
        defaults = {} if "tcp_connect_timeout" in self.options else {"tcp_connect_timeout": CONNECT_SECONDS}
        return defaults | super().connect_arguments()

    def execute(self, session: Session, statement: Statement) -> Rows:
        connection = session.connection
        # This limits each round trip. The watchdog limits their sum.
        connection.call_timeout = int((session.seconds + GRACE_SECONDS) * 1000)
        connection.outputtypehandler = None
        session.cursor = connection.cursor()
        if statement.time_zone:
            session.cursor.execute(f"ALTER SESSION SET TIME_ZONE = '{statement.time_zone}'")
        session.cursor.execute("SET TRANSACTION READ ONLY")
        # A bind variable cannot be named with a reserved word, such as :date or :number.
        session.cursor.execute(*arguments(statement, "numeric"), fetch_lobs=False, fetch_decimals=True)
        return rows_of(session.cursor)

    def interrupt(self, session: Session) -> None:
        session.connection.cancel()

    def account_warnings(self) -> list[str]:
        return self.too_powerful(sorted(row[0] for row in self.ask(_POWERS))[:12])
