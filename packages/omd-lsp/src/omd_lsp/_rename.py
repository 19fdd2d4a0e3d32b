"""Plans a rename: the server's edits, completed and then checked against every other mention."""

import keyword
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from omd_core import Call, OmdError, ToolRequest, digest

from ._catalog import Spec, spec_for
from ._connection import Declined
from ._doubts import question, settle
from ._edits import apply_edits, in_order
from ._journal import VERSION, FileChange, check_writable
from ._leftovers import account_for_leftovers
from ._plan import Plan
from ._pool import Pool, source_path
from ._python import PythonRename, complete_alias, refuse_module
from ._refactor_arguments import Arguments
from ._server import Server, Spot
from ._symbols import name_at, names_within, resolve

MAX_FILES = 2000
MAX_NAME = 200


def plan_rename(arguments: Arguments, call: Call) -> dict[str, Any]:
    """The payload of an ``lsp-refactor`` proposal, or the doubtful places to choose from."""
    app, session = call.app, call.session
    folder, path = session.workspace.folder, source_path(session, arguments.file_path)
    check_writable(app, folder, Path(path))
    spec = spec_for(app, path)
    _check_name(spec, arguments.new_name)
    work = partial(_plan, arguments, path)
    payload = app.shared(Pool).use(folder, spec, work, session, call.cancelled)
    if "doubtful" in payload:
        return payload
    for change in payload["files"]:
        check_writable(app, folder, folder / change.path)
    _put_to_guards(call, payload)
    if session.workspace.root != folder:
        payload["warnings"].append(f"Only {folder} was searched, not the rest of its repository.")
    return payload


def _put_to_guards(call: Call, payload: dict[str, Any]) -> None:
    """Judge each file after the starting one as an edit. The same question is asked once."""
    names = {"old_string": payload["old_name"], "new_string": payload["new_name"]}
    answered = set()
    for change in (each for each in payload["files"] if each.path != payload["file"]):
        path = str(Path(payload["cwd"], change.path))
        request = ToolRequest("edit", {"file_path": path, **names}, call.id)
        verdict = call.session.judge(request)
        if verdict and verdict.kind != "ask":
            raise OmdError(f"The rename would also change {change.path}. {verdict.reason}")
        if verdict and verdict.reason not in answered:
            call.session.require(request, call)
            answered.add(verdict.reason)


def _check_name(spec: Spec, name: str) -> None:
    if spec.language_of(".py"):
        valid = name.isidentifier() and not keyword.iskeyword(name)
    else:
        valid = re.fullmatch(rf"(?:r?#|['$@])?(?!\d){spec.word}+[?!']?", name) is not None
    if not valid or len(name) > MAX_NAME:
        raise OmdError(f"{name[:MAX_NAME]!r} is not a valid name in this language.")


def _plan(arguments: Arguments, path: str, server: Server) -> dict[str, Any]:
    server.require("rename")
    asked = resolve(server, path, arguments.symbol, arguments.line, arguments.column)
    plan = Plan(server, name_at(server, asked), arguments.new_name)
    if plan.old == plan.new:
        raise OmdError(f"It is already named {plan.old}.")
    mark = re.match(r"[$@]|--", plan.old) if server.spec.language_of(".css") else None
    if mark and not plan.new.startswith(mark[0]):
        raise OmdError(f"The new name of {plan.old} must start with {mark[0]} too.")
    server.take_in([path, *plan.named])
    # From a use, some servers rename only the local import. An alias has no such declaration.
    definitions = server.find("definition", asked)
    declarations = names_within(server, definitions, plan.old)
    own = [spot for spot in declarations if server.sources.is_own(spot.path)]
    if declarations and not own:
        plan.require_own(declarations[0].path)
    start = asked if asked in own or not own else own[0]
    _rename_at(plan, start)
    if not plan.edits:
        raise OmdError(
            f"The {server.spec.name} server found nothing to rename at "
            f"{server.sources.line(asked.path, asked.start)}"
        )
    if server.spec.language_of(".py"):
        if not declarations:
            refuse_module(plan, definitions)
        if not own:
            complete_alias(plan)
        elif still_open := settle(plan, PythonRename(plan, start).complete(), arguments):
            return question(still_open)
    else:
        _rename_counterparts(plan, start)
    if len(plan.edits) > MAX_FILES:
        raise OmdError(f"This would change {len(plan.edits)} files; the limit is {MAX_FILES}.")
    leftovers = account_for_leftovers(plan, start)
    return {
        "version": VERSION,
        "cwd": str(server.sources.folder),
        "title": f"Rename {plan.old} to {plan.new}",
        "file": server.sources.name(path),
        "old_name": plan.old,
        "new_name": plan.new,
        "files": [_change(plan, path) for path in sorted(plan.edits)],
        "warnings": plan.warnings,
        **leftovers,
    }


def _rename_at(plan: Plan, start: Spot) -> None:
    """Rename, and go on through each re-export where the server kept the old name as an alias."""
    pending, seen = [start], {start}
    while pending:
        spot = pending.pop()
        try:
            edits = plan.ask_rename(spot)
        except Declined:
            if spot == start:
                raise
            continue
        for path, edit in edits:
            plan.add(path, edit)
            export = Spot(path, edit.start, edit.end)
            if edit.new == f"{plan.new} as {plan.old}" and export not in seen:
                seen.add(export)
                pending.append(export)


def _rename_counterparts(plan: Plan, start: Spot) -> None:
    """Rename the overrides and separate declarations, as in a header, that were left out."""
    server = plan.server
    for feature in ("implementation", "declaration"):
        for spot in server.find_each(feature, [start])[0]:
            if not server.sources.is_own(spot.path) or spot[1:] in plan.edits.get(spot.path, ()):
                continue
            if name_at(server, spot) == plan.old:
                with suppress(Declined):
                    _rename_at(plan, spot)


def _change(plan: Plan, path: str) -> FileChange:
    sources = plan.server.sources
    text, edits = sources.text(path), tuple(in_order(plan.edits[path].values()))
    after = apply_edits(text, edits)
    return FileChange(sources.name(path), digest(text.encode()), digest(after.encode()), edits)
