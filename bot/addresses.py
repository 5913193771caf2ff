"""Addresses to which a secret may be sent."""

from urllib.parse import urlsplit


def is_private_line(url: str) -> bool:
    """Whether what is sent to this address cannot be read on the way: it is HTTPS, or never leaves the machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    plain = parts.username is None and "\\" not in url
    return plain and (parts.scheme == "https" or (parts.scheme, parts.hostname) == ("http", "127.0.0.1"))
