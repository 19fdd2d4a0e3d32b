"""The ``sandbox_control`` tool."""

from typing import Literal

import attrs

from omd_core import Call, OmdError, describe

from . import git, paths


@attrs.frozen
class Arguments:
    action: Literal["prepare_open", "prepare_git_setting", "prepare_git_hook"]
    reason: str = describe("What needs it, in one sentence for the user.")
    readable: tuple[str, ...] = describe("prepare_open: hidden paths or sockets.", default=())
    writable: tuple[str, ...] = describe("prepare_open: existing paths to write.", default=())
    key: str = describe("prepare_git_setting: such as core.hooksPath.", default="")
    value: str = describe("prepare_git_setting: its value.", default="")
    path: str = describe("prepare_git_hook: such as .git/hooks/pre-commit.", default="")
    content: str = describe("prepare_git_hook: the whole file.", default="")


def run(arguments: Arguments, call: Call) -> dict[str, object]:
    """Propose what the sandbox denied; then apply it with proposal_control, which asks the user.

    prepare_open opens paths for this project: name the narrowest that suffice. The other two
    write a Git setting or hook that runs code. Prefer these to asking for full access.
    """
    session, kind = call.session, "git-file"
    if session.permission_mode == "read-only" and arguments.writable:
        raise OmdError("This session is read-only, so opening a path for writing has no effect.")
    if arguments.action == "prepare_open":
        kind, payload = "sandbox", paths.payload(session, arguments.readable, arguments.writable)
    elif arguments.action == "prepare_git_setting":
        payload = git.setting_payload(session, arguments.key, arguments.value)
    else:
        payload = git.hook_payload(session, arguments.path, arguments.content)
    proposal = session.app.proposals.prepare(session, kind, {**payload, "reason": arguments.reason})
    return {"proposal": proposal.summary()}
