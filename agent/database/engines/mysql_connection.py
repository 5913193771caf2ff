"""PyMySQL's connection, without its costliest step. Imported on first use, like the driver."""

from ssl import SSLContext
from typing import Any, ClassVar

import pymysql


class Connection(pymysql.Connection):
    _default_context: ClassVar[SSLContext | None] = None

    def _create_ssl_ctx(self, options: Any) -> Any:
        """With no TLS options, the driver would read every root certificate for each query, and then use none."""
        create = super()._create_ssl_ctx  # type: ignore[misc]
        if options:
            return create(options)
        Connection._default_context = Connection._default_context or create(options)
        return Connection._default_context
