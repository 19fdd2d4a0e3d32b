"""Runs the guards on a tool call. Any doubt refuses it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._errors import explain
from ._records import Guard, ToolRequest, Verdict
from ._redact import redact

if TYPE_CHECKING:
    from ._session import Session


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    """The first refusal; failing that, every reason to ask; failing that, nothing."""
    app = session.app
    for plugin in app.plugins:
        if plugin.guards and plugin.status == "broken":
            return Verdict(
                "deny",
                f"Tool calls are refused because the guard plugin {plugin.name} is broken "
                f"({plugin.problem}). The user can repair or disable it; see `omd doctor`.",
            )
    reasons, name = [], "omd_guards"
    try:
        for name, guard in app.named("omd_guards", Guard, strict=True).items():  # noqa: B007
            if guard.tools and request.name not in guard.tools:
                continue
            verdict = guard.load()(session, request)
            if verdict is not None and verdict.kind != "ask":
                return Verdict("deny", verdict.reason)
            reasons += [verdict.reason] if verdict else []
    except (Exception, SystemExit) as error:
        app.report(f"the guard {name}", error)
        return Verdict("deny", f"Refused because the guard {name} failed: {redact(explain(error))}")
    return Verdict("ask", " ".join(reasons)) if reasons else None
