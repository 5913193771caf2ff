"""Who a program calls as."""

from agent.core.files import digest
from agent.core.question import Asker
from agent.core.values import Value

DOORS = ("api", "mcp")
"""What stands for the platform of a call."""


class Caller(Value):
    credential: str
    """`key:NAME`, `token` or `stdio`. Never the secret itself."""
    asker: Asker
    masked: bool = True

    @property
    def id(self) -> str:
        """Owns its questions, threads and placeholders. Two keys of one user share none, as only one may be masked."""
        return digest(self.credential, self.asker.id, self.asker.role, self.masked)
