"""PostgreSQL dressed as Redshift, for Redshift's own driver. It tests the wire and the engine's logic, not Redshift."""

import socket
import struct
import threading
from contextlib import suppress

from sqlalchemy import make_url

VIEWS = """
CREATE SCHEMA stand_in;
CREATE VIEW stand_in.svv_tables AS SELECT table_catalog::text, table_schema::text, table_name::text, table_type::text,
    obj_description(format('%I.%I', table_schema, table_name)::regclass) AS remarks FROM information_schema.tables;
CREATE VIEW stand_in.svv_columns AS SELECT table_catalog::text, table_schema::text, table_name::text,
    ordinal_position::int, column_name::text, data_type::text, character_maximum_length::int, numeric_precision::int,
    numeric_scale::int, is_nullable::text,
    col_description(format('%I.%I', table_schema, table_name)::regclass, ordinal_position) AS remarks
    FROM information_schema.columns;
ALTER VIEW stand_in.svv_tables SET SCHEMA pg_catalog;
ALTER VIEW stand_in.svv_columns SET SCHEMA pg_catalog;
DROP SCHEMA stand_in
"""
_KNOWN = (b"user", b"database", b"application_name")


def dress(admin):
    """Gives the URL for Askrow of an empty database, whose administrator this is."""
    url = make_url(admin.url)
    admin.execute(VIEWS, f"ALTER DATABASE {url.database} SET standard_conforming_strings = off")
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=_serve, args=(listener, (url.host, url.port)), daemon=True).start()
    return f"redshift+redshift_connector://{url.username}@127.0.0.1:{listener.getsockname()[1]}/{url.database}?sslmode=disable"


def _serve(listener, address):
    while True:
        threading.Thread(target=_relay, args=(listener.accept()[0], address), daemon=True).start()


def _relay(client, address):
    """PostgreSQL refuses the driver's first message, for the settings in it that only Redshift has."""
    with client, socket.create_connection(address) as server:
        [size] = struct.unpack("!i", client.recv(4, socket.MSG_WAITALL))
        first = client.recv(size - 4, socket.MSG_WAITALL)
        parts = first[4:].split(b"\0")
        kept = b"".join(b"%s\0%s\0" % pair for pair in zip(parts[::2], parts[1::2], strict=False) if pair[0] in _KNOWN)
        server.sendall(struct.pack("!i", len(kept) + 9) + first[:4] + kept + b"\0")
        threading.Thread(target=_copy, args=(client, server), daemon=True).start()
        while (head := server.recv(5, socket.MSG_WAITALL))[:1] not in b"Z":
            body = server.recv(int.from_bytes(head[1:]) - 4, socket.MSG_WAITALL)
            if not body.startswith(b"server_version"):  # The driver cannot read Debian's.
                client.sendall(head + body)
        client.sendall(head)
        _copy(server, client)


def _copy(source, target):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
