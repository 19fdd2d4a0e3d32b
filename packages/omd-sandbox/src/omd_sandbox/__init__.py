"""Runs a command under a policy of paths, network and processes.

Names load on first use, so that a launcher can import ``omd_sandbox.launch`` for almost nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._access import can_read as can_read
    from ._access import can_search as can_search
    from ._access import can_write as can_write
    from ._access import commands_paused as commands_paused
    from ._access import git_objection as git_objection
    from ._access import is_frozen as is_frozen
    from ._access import is_protected as is_protected
    from ._caches import cache_variables as cache_variables
    from ._caches import create_cache as create_cache
    from ._caches import npm_settings_without_secrets as npm_settings_without_secrets
    from ._caches import project_cache as project_cache
    from ._confine import Backend as Backend
    from ._confine import SandboxError as SandboxError
    from ._confine import backend as backend
    from ._confine import confine as confine
    from ._confine import standby_command as standby_command
    from ._confine import unprotectable as unprotectable
    from ._confine import unsupervised_prefix as unsupervised_prefix
    from ._defaults import base_policy as base_policy
    from ._defaults import own_policy as own_policy
    from ._defaults import scrubbed_environment as scrubbed_environment
    from ._door import Detached as Detached
    from ._door import Process as Process
    from ._door import Unconfined as Unconfined
    from ._door import detach as detach
    from ._door import spawn as spawn
    from ._git_files import git_folder as git_folder
    from ._git_files import git_setting_text as git_setting_text
    from ._limits import kernel_limits as kernel_limits
    from ._links import linked_definitions as linked_definitions
    from ._membership import is_sandboxed as is_sandboxed
    from ._narrowing import frozen_globs as frozen_globs
    from ._narrowing import hidden_globs as hidden_globs
    from ._opened import Opened as Opened
    from ._opened import SandboxSettings as SandboxSettings
    from ._opened import approvals as approvals
    from ._opened import change_approvals as change_approvals
    from ._opened import real_path as real_path
    from ._places import AGENT_FOLDERS as AGENT_FOLDERS
    from ._places import git_settings as git_settings
    from ._places import python_paths as python_paths
    from ._policy import Policy as Policy
    from ._process import Finished as Finished
    from ._process import run as run
    from ._programs import agent_can_write as agent_can_write
    from ._programs import find_program as find_program
    from ._programs import own_environment as own_environment
    from ._programs import remember_writable as remember_writable
    from ._programs import trusted_environment as trusted_environment
    from ._projects import hook_policy as hook_policy
    from ._projects import project_policy as project_policy
    from ._projects import session_policy as session_policy
    from ._projects import workspace_policy as workspace_policy
    from ._runner import DENIAL as DENIAL
    from ._runner import FROZEN as FROZEN
    from ._socket_marks import is_sandboxed_socket as is_sandboxed_socket
    from ._socket_marks import marks_sockets as marks_sockets

_NAMES = {
    "_access": "can_read can_search can_write commands_paused git_objection is_frozen is_protected",
    "_caches": "cache_variables create_cache npm_settings_without_secrets project_cache",
    "_confine": (
        "Backend SandboxError backend confine standby_command unprotectable unsupervised_prefix"
    ),
    "_defaults": "base_policy own_policy scrubbed_environment",
    "_door": "Detached Process Unconfined detach spawn",
    "_git_files": "git_folder git_setting_text",
    "_limits": "kernel_limits",
    "_links": "linked_definitions",
    "_membership": "is_sandboxed",
    "_narrowing": "frozen_globs hidden_globs",
    "_opened": "Opened SandboxSettings approvals change_approvals real_path",
    "_places": "AGENT_FOLDERS git_settings python_paths",
    "_policy": "Policy",
    "_process": "Finished run",
    "_programs": (
        "agent_can_write find_program own_environment remember_writable trusted_environment"
    ),
    "_projects": "hook_policy project_policy session_policy workspace_policy",
    "_runner": "DENIAL FROZEN",
    "_socket_marks": "is_sandboxed_socket marks_sockets",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_MODULE_OF[name]}", fromlist=[name]), name)
