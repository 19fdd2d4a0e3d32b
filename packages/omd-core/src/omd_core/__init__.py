"""The public names of oh-my-dsh's core, which ``__init__.pyi`` lists.

Each loads on first use, so that starting the harness or printing help pays only for what it needs.
"""

from importlib import import_module

# Defined where they are used. Plugins may import them from here too.
_ELSEWHERE = {
    "omd_console.cli": "Cli",
    "omd_console.records": "Check CliCommand Finding SetupStep",
    "omd_console.terminal": "TerminalHost",
    "omd_contracts.capabilities": "Capability CapabilitySource",
    "omd_contracts.commands": "Command Prompt",
    "omd_contracts.diffs": "diff_block",
    "omd_contracts.harness": "BridgeMethod HarnessPatch Js Page PromptSection",
    "omd_contracts.skills": "Skill read_skill",
}
_MODULE_OF = {name: module for module, names in _ELSEWHERE.items() for name in names.split()}
with open(__file__.removesuffix(".py") + ".pyi", encoding="utf-8") as _stub:
    _MODULE_OF |= {name: module for _, module, _, name, _, _ in map(str.split, _stub)}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_MODULE_OF[name], __name__), name)
    return value
