"""PyMySQL's connection, with a reset and without its costliest step. Imported on first use, like the driver."""

from ssl import SSLContext
from typing import Any, ClassVar

import pymysql

_RESET_CONNECTION = 0x1F


class Connection(pymysql.Connection):
    _default_context: ClassVar[SSLContext | None] = None

    def reset(self: Any) -> None:
        """Ends the transaction, and drops variables, locks and settings. Then it repeats what connecting did."""
        self._execute_command(_RESET_CONNECTION, b"")
        self._read_ok_packet()
        self.set_character_set(self.charset, self.collation)
        with self.cursor() as cursor:
            if self.sql_mode is not None:
                cursor.execute("SET sql_mode = %s", (self.sql_mode,))
            if self.init_command is not None:
                cursor.execute(self.init_command)

    def _create_ssl_ctx(self, options: Any) -> Any:
        """With no TLS options, the driver would read every root certificate for each query, and then use none."""
        create = super()._create_ssl_ctx  # type: ignore[misc]
        if options:
            return create(options)
        Connection._default_context = Connection._default_context or create(options)
        return Connection._default_context
