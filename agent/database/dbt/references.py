"""Finds the node that a manifest means by `ref('orders')`, `source('shop', 'orders')` or a table's name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from agent.database.dbt.manifest import Node

CALL = re.compile(r"\b(ref|source)\s*\(([^()]*)\)")
_VERSION = re.compile(r"""\b(?:v|version)\s*=\s*["']?([\w.]+)["']?""")
_QUOTED = re.compile(r"""["']([^"']+)["']""")


class References:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._named: dict[tuple[str, str], list[Node]] = defaultdict(list)
        self._built: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            self._named[node.source_name, node.name].append(node)
            self._built[node.relation.casefold()].append(node)

    def find(self, text: str, among: Collection[str] = ()) -> str:
        """The node's id, or nothing. `among` are the writer's parents, which tell apart packages and versions."""
        above, name = named_by(text)
        if call := CALL.search(text):
            version = _VERSION.search(call[2])
            found = self._named.get((above, name), [])
            found = [node for node in found if version and node.id.endswith(f".v{version[1]}")] or found
        else:
            found = self._built.get(name.casefold(), [])
            found = [node for node in found if node.schema_name.casefold() == above.casefold()] or found
        found = [node for node in found if node.id in among] or found
        found = [node for node in found if not node.latest] or found
        return found[0].id if found else ""


def named_by(text: str) -> tuple[str, str]:
    """The schema or the source, where there is one, and the name."""
    call = CALL.search(text)
    names = _QUOTED.findall(_VERSION.sub("", call[2])) if call else list(map(unquoted, text.split(".")))
    above, name = ["", "", *names][-2:]
    return "" if call and call[1] == "ref" else above, name


def unquoted(name: str) -> str:
    return name.strip().strip('"`[]')
