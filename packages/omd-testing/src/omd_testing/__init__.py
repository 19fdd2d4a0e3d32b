"""A scripted model, an isolated home and the real harness, for tests. Importable without pytest."""

from ._host import ScriptedHost
from ._machine import Machine, Run
from ._model import Reply, Request, ScriptedModel, ToolOutput, apply_proposal, script

__all__ = [
    "Machine",
    "Reply",
    "Request",
    "Run",
    "ScriptedHost",
    "ScriptedModel",
    "ToolOutput",
    "apply_proposal",
    "script",
]
