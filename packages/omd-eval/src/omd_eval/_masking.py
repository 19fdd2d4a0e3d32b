"""Takes the secrets out of what a snapshot stores."""

from contextlib import suppress

import yaml

from omd_contracts.mcp import masked_entry
from omd_core import MASK, redact

_CONFIGURATION = (".yml", ".yaml", ".json")
_SERVER_KEYS = {"env", "headers", "http_headers", "args", "url", "httpUrl", "oauth"}


def masked(name: str, text: str) -> str:
    """A file's text without secrets, the values of servers' headers and variables included."""
    if name.endswith(_CONFIGURATION):
        with suppress(yaml.YAMLError):
            document = yaml.compose(text, yaml.SafeLoader)
            if document and _mask_servers(document):
                text = yaml.serialize(document, width=1 << 20)
    return redact(text)


def redacted(content: bytes) -> bytes:
    return redact(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _mask_servers(document: yaml.Node) -> bool:
    """Mask MCP servers' secrets in place, keeping ``!!js`` tags. Returns whether any were."""
    queue, seen, changed = [document], set(), False
    for node in queue:
        if id(node) in seen or isinstance(node, yaml.ScalarNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            queue += node.value
            continue
        queue += [value for _, value in node.value]
        entry = {str(key.value): _plain(value) for key, value in node.value}
        if _SERVER_KEYS.isdisjoint(entry):
            continue
        shown = masked_entry(entry)
        for at, (key, _) in enumerate(node.value):
            if (name := str(key.value)) in _SERVER_KEYS and shown[name] != entry[name]:
                node.value[at] = key, yaml.compose(yaml.safe_dump(shown[name]), yaml.SafeLoader)
                changed = True
    return changed


def _plain(node: yaml.Node, depth: int = 2) -> object:
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if not depth:
        return MASK
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth - 1) for item in node.value]
    return {str(key.value): _plain(value, depth - 1) for key, value in node.value}
