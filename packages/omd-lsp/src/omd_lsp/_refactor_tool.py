"""The ``semantic_refactor`` tool."""

from typing import Any

from omd_core import Call, OmdError

from ._refactor_arguments import Arguments


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """Propose renaming a symbol across the workspace, then apply it with proposal_control.
    Doubtful places are returned first, for you to include or leave. The recovery actions put
    back the files of a rename that a crash interrupted."""
    from . import _journal, _recovery

    session = call.session
    if arguments.action == "list_recovery":
        return {"journals": [_recovery.summary(each) for each in _recovery.waiting(session)]}
    _journal.refuse_if_read_only(session)
    if arguments.action == "prepare_recovery":
        return {"proposal": _recovery.prepare(session, arguments.journal_id).summary()}
    if not (arguments.file_path and arguments.new_name):
        raise OmdError("prepare_rename needs file_path and new_name.")
    from ._rename import plan_rename

    payload = plan_rename(arguments, call)
    if "doubtful" in payload:
        return payload
    return {"proposal": call.app.proposals.prepare(session, "lsp-refactor", payload).summary()}
