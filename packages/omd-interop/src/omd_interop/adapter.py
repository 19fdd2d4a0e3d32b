"""What an adapter needs.

An adapter is a module that a plugin yields from the hook ``omd_interop_adapters``. It defines any
of these functions, each called with a ``Scan`` of the home folder and of each project folder:

| Function | Yields |
|---|---|
| ``rules(scan)`` | ``Rule`` |
| ``skills(scan)`` | ``omd_core.Skill`` |
| ``commands(scan)`` | ``Template`` |
| ``agents(scan)`` | ``Template``, whose body is a subagent's instructions |
| ``servers(scan)`` | ``Server`` |
| ``hooks(scan)`` | ``Hook``; the module also needs a ``HookDialect`` named ``HOOKS`` |
| ``permissions(scan)`` | ``Permission``, a deny or ask rule |

Read files only through the scan. Trust, caching and ``omd doctor`` then need nothing more.
"""

from ._actions import plain_name
from ._dialect import Hook, HookDialect, Occasion, Reply
from ._hooks.inputs import snake_case_input
from ._hooks.reading import read_hooks
from ._permissions.notation import parse_rule, read_permissions, split_rule
from ._permissions.record import Effect, Permission, Target, command_pattern
from ._permissions.settings import (
    base_of,
    denied_servers,
    name_unread,
    read_ignore_file,
    system_folder,
)
from ._rules import Rule, instructions, read_rules, split_globs
from ._scan import Scan, strings, table
from ._servers import Server, editor_variables, read_servers, seconds, server_table, shell_variables
from ._skills import read_skills, skill_files
from ._templates import Part, Syntax, Template, read_template, split_words
from .hooks import Adapter

__all__ = [
    "Adapter",
    "Effect",
    "Hook",
    "HookDialect",
    "Occasion",
    "Part",
    "Permission",
    "Reply",
    "Rule",
    "Scan",
    "Server",
    "Syntax",
    "Target",
    "Template",
    "base_of",
    "command_pattern",
    "denied_servers",
    "editor_variables",
    "instructions",
    "name_unread",
    "parse_rule",
    "plain_name",
    "read_hooks",
    "read_ignore_file",
    "read_permissions",
    "read_rules",
    "read_servers",
    "read_skills",
    "read_template",
    "seconds",
    "server_table",
    "shell_variables",
    "skill_files",
    "snake_case_input",
    "split_globs",
    "split_rule",
    "split_words",
    "strings",
    "system_folder",
    "table",
]
