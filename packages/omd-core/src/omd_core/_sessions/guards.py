"""Runs the guards on a tool call. Any doubt refuses it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs

from .._base.awaiting import awaited
from .._base.errors import Refusal, explain
from .._base.redact import redact
from ..hooks import omd_guards
from .tools import ToolResult

if TYPE_CHECKING:
    from .session import Session

Screen: TypeAlias = Callable[[ToolResult], ToolResult]


@attrs.frozen
class ToolRequest:
    name: str
    arguments: Mapping[str, Any]
    call_id: str = ""


@attrs.frozen
class Verdict:
    """A guard can refuse a call, have the user asked or change the call. It cannot allow one.

    With ``replace`` the call runs with ``arguments``, which the other guards judge again. An
    ``ask`` may carry them too. A caller that cannot change its call must refuse it.
    """

    kind: Literal["deny", "ask", "replace"]
    reason: str
    arguments: Mapping[str, Any] | None = None


@attrs.frozen
class Guard:
    """``load`` returns ``judge(session, request)``. ``tools`` limits it to those names.

    ``load_screen`` returns ``screen_for(session, request)``, asked before the call runs. Its
    answer, unless ``None``, gets the call's result and returns the one that the model will see.
    """

    name: str
    load: Callable[[], Callable[[Session, ToolRequest], Awaitable[Verdict | None] | Verdict | None]]
    tools: tuple[str, ...] = ()
    load_screen: Callable[[], Callable[[Session, ToolRequest], Screen | None]] | None = None


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    """Combine the guards' verdicts. A refusal wins over asking, and asking over a change."""
    app = session.app
    for plugin in app.plugins:
        if plugin.guards and plugin.status == "broken":
            return Verdict(
                "deny",
                f"Tool calls are refused because the guard plugin {plugin.name} is broken "
                f"({plugin.problem}). The user can repair or disable it; see `omd doctor`.",
            )
    try:
        guards = _guards_of(session, request)
        verdicts = _verdicts(session, request, guards)
        changing = [name for name, verdict in verdicts.items() if verdict.arguments is not None]
        arguments = verdicts[changing[0]].arguments if changing else None
        if arguments is not None:
            others = (guard for guard in guards if guard.name != changing[0])
            again = _verdicts(session, attrs.evolve(request, arguments=arguments), others)
            if any(verdict.arguments not in (None, arguments) for verdict in again.values()):
                raise Refusal("Refused because two guards change this call in different ways.")
            verdicts |= again
    except Refusal as refusal:
        return Verdict("deny", str(refusal))
    except (Exception, SystemExit) as error:
        return Verdict("deny", f"Refused because {_failure(session, 'omd_guards', error)}")
    if reasons := [verdict.reason for verdict in verdicts.values() if verdict.kind == "ask"]:
        return Verdict("ask", " ".join(reasons), arguments)
    return verdicts[changing[0]] if changing else None


def screen_for(session: Session, request: ToolRequest) -> Screen | None:
    """What the call's result must pass through, if any guard wants to see it."""
    screens = {}
    for guard in _guards_of(session, request):
        if guard.load_screen and (screen := guard.load_screen()(session, request)):
            screens[guard.name] = screen
    return partial(_screened, session, screens) if screens else None


def _guards_of(session: Session, request: ToolRequest) -> list[Guard]:
    guards = session.app.named(omd_guards).values()
    return [guard for guard in guards if not guard.tools or request.name in guard.tools]


def _verdicts(
    session: Session, request: ToolRequest, guards: Iterable[Guard]
) -> dict[str, Verdict]:
    """What each guard asks for, by its name. A refusal or a failure raises."""
    verdicts = {}
    for guard in guards:
        try:
            if (verdict := awaited(guard.load()(session, request))) is None:
                continue
            replaces = verdict.kind == "replace" and verdict.arguments is not None
        except (Exception, SystemExit) as error:
            raise Refusal(f"Refused because {_failure(session, guard.name, error)}") from error
        if verdict.kind != "ask" and not replaces:
            raise Refusal(verdict.reason)
        verdicts[guard.name] = verdict
    return verdicts


def _screened(session: Session, screens: dict[str, Screen], result: ToolResult) -> ToolResult:
    for name, screen in screens.items():
        try:
            result = screen(result)
        except (Exception, SystemExit) as error:
            why = _failure(session, name, error)
            return ToolResult(f"The call ran, but its result is withheld: {why}", is_error=True)
    return result


def _failure(session: Session, name: str, error: BaseException) -> str:
    session.app.report(f"the guard {name}", error)
    return f"the guard {name} failed: {redact(explain(error))}"
