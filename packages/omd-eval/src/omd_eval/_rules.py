"""Makes each ``AGENTS.md`` of a trial hold the rules of its snapshot, and no others."""

from collections.abc import Sequence

import attrs

from omd_contracts.evaluation import Asset
from omd_contracts.rules import Scope, rules_in, with_rule, without_rule
from omd_core import MASK, redact

from ._instructions import KIND, TRIAL_HOME, install

RULE = "rule"
HOLDERS: dict[Scope, str] = {"project": "AGENTS.md", "user": f"~/{TRIAL_HOME}/AGENTS.md"}


def with_rules(assets: Sequence[Asset]) -> list[Asset]:
    """Write the rules among ``assets`` into each ``AGENTS.md``, and into files that equal it."""
    found = list(assets)
    for scope, name in HOLDERS.items():
        own = (asset for asset in assets if (asset.kind, asset.scope) == (RULE, scope))
        rules = [asset.files[RULE].decode() for asset in own]
        holder = next((asset for asset in assets if asset.ref == f"{KIND}:{name}"), None)
        if holder is None and rules:
            installer, files = f"{install.__module__}:install", {"AGENTS.md": b""}
            holder = Asset(f"{KIND}:{name}", "instructions", name, "", files, installer, scope)
            found.insert(0, holder)
        for at, asset in enumerate(found):
            if holder and (asset.kind, asset.scope, asset.digest) == (KIND, scope, holder.digest):
                files = {file: _holding(content, rules) for file, content in asset.files.items()}
                found[at] = attrs.evolve(asset, files=files)
    return found


def _holding(content: bytes, rules: list[str]) -> bytes:
    text = content.decode(errors="surrogateescape")
    for rule in rules:
        text = with_rule(text, rule)
    for rule in rules_in(text):
        # A line that holds a secret is no asset, so no arm can have left it out.
        if rule not in rules and redact(rule) == rule and MASK not in rule:
            text = without_rule(text, rule)
    return text.encode(errors="surrogateescape")
