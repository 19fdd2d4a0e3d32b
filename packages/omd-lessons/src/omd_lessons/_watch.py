"""Runs on every tool call, so it only notes failures. ``_coach`` examines them later."""

from omd_contracts.session_events import SkillLoaded
from omd_contracts.turns import ToolCall, TurnRecorded
from omd_core import Session, Step, ToolFinished

from ._settings import is_learning
from ._watched import FAILURE, LOOK_BACK, WATCHED, Watch

# These can make a failed command exit 0.
_MASKS = ("|", ";", "\n")
_END_OF_OUTPUT = 3000


def observe(session: Session, event: ToolFinished | SkillLoaded | TurnRecorded) -> None:
    if not session.host.reports_calls or not session.app.shared(is_learning):
        return
    watch = session.root.shared(Watch)
    if isinstance(event, SkillLoaded):
        watch.skills.add(event.name)
    elif isinstance(event, TurnRecorded):
        if watch.due or watch.cued or watch.proposed:
            from ._coach import end_turn

            end_turn(session, watch)
    elif event.name == "skill_control" and not event.is_error:
        from ._coach import note_proposal

        note_proposal(session.root, watch, event)
    elif event.name in WATCHED:
        _note_call(watch, event)


def _note_call(watch: Watch, event: ToolFinished) -> None:
    watch.calls += 1
    watch.failures.pop(watch.calls - LOOK_BACK, None)
    command, output = str(event.arguments.get("command", "")), event.text[-_END_OF_OUTPUT:]
    call = ToolCall(event.name, event.arguments, command, event.exit_code, event.is_error, output)
    masked = any(mask in command for mask in _MASKS) and FAILURE.search(output)
    has_failed = bool(event.is_error or event.exit_code or masked)
    if not has_failed and not watch.failures:
        return
    from ._friction import cannot_start, same_job

    if not event.is_error and not event.exit_code:
        for at in [at for at, failed in watch.failures.items() if same_job(failed, call)]:
            watch.due.append(at)
            if not has_failed:
                del watch.failures[at]
    if has_failed:
        watch.failures[watch.calls] = call
        if watch.skills and cannot_start(call):
            watch.due.append(watch.calls)


def cue(session: Session, _: Step) -> str | None:
    watch = session.root.shared(Watch)
    if not watch.due or session.parent:
        return None
    from ._coach import cues

    return "\n".join(cues(session, watch))
