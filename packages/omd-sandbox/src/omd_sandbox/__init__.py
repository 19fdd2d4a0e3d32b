"""Runs a command under a policy of paths, network and processes."""

from ._confine import Backend, SandboxError, backend, confine, runner_command, unprotectable
from ._defaults import base_policy, python_paths, scrubbed_environment, session_policy
from ._policy import Policy
from ._process import Finished, Process, run, spawn

__all__ = [
    "Backend",
    "Finished",
    "Policy",
    "Process",
    "SandboxError",
    "backend",
    "base_policy",
    "confine",
    "python_paths",
    "run",
    "runner_command",
    "scrubbed_environment",
    "session_policy",
    "spawn",
    "unprotectable",
]
