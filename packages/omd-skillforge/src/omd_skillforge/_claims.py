"""Checks ``verified_by`` against the commands that the session really ran."""

from collections.abc import Iterable, Sequence

from omd_contracts.turns import ToolCall, Turn
from omd_core import OmdError, redact
from omd_sandbox import shell

# After one of these, a later command may not run, or may not be what its name says.
_DIVERTING = frozenset({"exit", "exec", "return", "trap", "alias", "function", "eval"})
_STATEFUL = _DIVERTING | {"cd", "export", "source", ".", "set", "unset", "pushd"}
_ALWAYS_PASS = frozenset({"true", ":", "echo", "printf", "exit"})


def proving_runs(claim: str, turns: Iterable[Turn]) -> list[ToolCall]:
    """The latest runs of ``claim``, whole or a step at a time, if they show that it passed."""
    wanted = shell.parse(redact(claim))
    runs = [call for turn in turns for call in reversed(turn.calls) if call.command]
    if (at := _latest_pass(wanted, runs)) is not None:
        return [runs[at]]
    proof, rest = [], runs
    for step in reversed(wanted.pipelines) if _is_sequence(wanted) else ():
        if (at := _latest_pass(shell.Script("", (step,)), rest)) is None:
            break
        proof.append(rest[at])
        rest = rest[at:]
        if step is wanted.pipelines[0]:
            return [run for at, run in enumerate(proof) if run not in proof[:at]][::-1]
    passed = [run.command[:200] for run in runs if run.exit_code == 0]
    raise OmdError(
        "Refused: verified_by was never run in this session. Run it with bash first, or give "
        f"the exact command that proved the procedure. Passed lately: {passed[2::-1]}"
    )


def _is_sequence(script: shell.Script) -> bool:
    """Whether its steps do the same in separate shells, one after another."""
    joined = all(pipeline.then in ("&&", ";", "") for pipeline in script.pipelines)
    return joined and all(c.words and c.argv[0] not in _STATEFUL for c in script.commands())


def _latest_pass(wanted: shell.Script, runs: Sequence[ToolCall]) -> int | None:
    """Where ``wanted`` last ran, or ``None`` if it never did. Raises unless that run passed."""
    unpiped = tuple(map(shell.without_viewers, wanted.pipelines))
    for at, run in enumerate(runs):
        typed = shell.parse(run.command)
        script, code = shell.unmasked(typed, run.exit_code or 0, run.output)
        forms = ((unpiped, script), (wanted.pipelines, script), (wanted.pipelines, typed))
        starts = [(_last_position(steps, ran.pipelines), ran) for steps, ran in forms]
        if all(start is None for start, _ in starts) and not _is_buried(wanted, typed):
            continue
        if run.exit_code is None:
            problem = "did not finish in the foreground, so its exit code is unknown"
        elif code:
            problem = f"failed with exit code {code}"
        elif any(
            start is not None and _decides_exit_code(ran, start, start + len(unpiped))
            for start, ran in starts
        ):
            return at
        else:
            problem = "was part of a longer command whose exit code says nothing about it"
        raise OmdError(
            f"Refused: the latest run of verified_by {problem}. Run it by itself with bash (a "
            "pipe needs `set -o pipefail;` first), and propose the skill once it passes."
        )
    return None


def can_hide_failure(claim: str) -> bool:
    """Whether the command would exit 0 although a part of it failed, or checks nothing."""
    script = shell.parse(claim)
    trivial = all(not c.words or c.argv[0] in _ALWAYS_PASS for c in script.commands())
    return (trivial and "[" not in claim) or _hides_failure(script.pipelines)


def _hides_failure(pipelines: Sequence[shell.Pipeline]) -> bool:
    return any(
        len(pipeline.stages) > 1
        or pipeline.then in ("||", "&")
        or (pipeline.then == ";" and pipeline is not pipelines[-1])
        or any(isinstance(s, shell.Block) and _hides_failure(s.body) for s in pipeline.stages)
        for pipeline in pipelines
    )


def _shape(pipelines: Sequence[shell.Pipeline]) -> list[object]:
    """A form for comparing commands that ignores quoting, spacing and where output goes."""
    parts: list[object] = []
    for pipeline in pipelines:
        parts += [pipeline.negated, *map(_stage_shape, pipeline.stages), pipeline.then]
    return parts[:-1]


def _stage_shape(stage: shell.Command | shell.Block) -> object:
    inputs = [each.target.value for each in stage.redirects if "<" in each.operator]
    if isinstance(stage, shell.Block):
        return stage.kind, _shape(stage.body), inputs
    return [(each.name, each.value.value) for each in stage.assignments], stage.argv, inputs


def _last_position(wanted: Sequence[shell.Pipeline], ran: Sequence[shell.Pipeline]) -> int | None:
    shape = _shape(wanted)
    starts = range(len(ran) - len(wanted), -1, -1) if wanted else ()
    return next((at for at in starts if _shape(ran[at : at + len(wanted)]) == shape), None)


def _is_buried(wanted: shell.Script, script: shell.Script) -> bool:
    """Whether the claimed commands ran inside a pipe, a condition or the like."""
    claimed = {command.argv for command in wanted.commands()}
    return bool(claimed) and claimed <= {command.argv for command in script.commands()}


def _decides_exit_code(script: shell.Script, start: int, end: int) -> bool:
    before = script.pipelines[:start]
    earlier = shell.Script("", before).commands()
    if script.problem or any(_DIVERTING.intersection(command.argv) for command in earlier):
        return False
    if any(isinstance(s, shell.Block) and s.kind == "function" for p in before for s in p.stages):
        return False
    if before and before[-1].then == "||":
        return False
    *joins, last = (pipeline.then for pipeline in script.pipelines[end - 1 :])
    return last in ("", ";") and all(join == "&&" for join in joins)
