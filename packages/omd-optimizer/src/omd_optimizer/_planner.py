"""The rule that picks the next step. It is a function of the evidence, and stores nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from omd_contracts.evidence import GAINS, LOSSES, AssetId, Compared, GapSeen

from ._facts import Procedure
from ._fold import CITED, asset_key
from ._history import Revision
from ._suggestion import (
    Action,
    NextCall,
    Reason,
    Suggestion,
    is_forged,
    on_forged,
    plural,
    to_compare,
    to_forge,
    to_save,
    to_unload,
)

PAIRS = 40
_ENOUGH_PAIRS = 20
_FEWEST_FAILURES = 5
_ORDER = ("unload", "promote", "forge", "save_skill", "nothing")
_MODES = {"ablate": "An ablation", "diff": "A diff", "quick": "A quick look"}


def plan(
    in_force: Iterable[Revision],
    gaps: Iterable[Sequence[GapSeen]],
    procedures: Iterable[Procedure],
    gate_is_open: Callable[[AssetId], bool],
) -> list[Suggestion]:
    """Every step that the evidence supports, best first. ``gaps`` holds each gap's misses.

    Evals come last, since they cost money. Among assets, the most used comes first.
    """
    most_used = sorted(in_force, key=lambda revision: (-revision.uses, revision.asset.ref))
    steps = [step for revision in most_used if (step := _step_for(revision, gate_is_open))]
    steps += _builds(gaps, procedures)
    return sorted(steps, key=lambda step: _ORDER.index(step.action))


def _step_for(revision: Revision, gate_is_open: Callable[[AssetId], bool]) -> Suggestion | None:
    asset, counted = revision.asset, revision.counted
    gains = [found for found in counted if found.mode == "ablate" and found.verdict in GAINS]
    if against := _evidence_against(revision, gains):
        return _on_asset("unload", revision, to_unload(asset, revision.source), [against])
    mostly_fails = revision.failures >= max(_FEWEST_FAILURES, 0.6 * revision.uses)
    # A skill's "failure" is only that of the turn it was loaded in.
    if mostly_fails and asset.kind == "plugin" and not gains:
        return _on_asset("unload", revision, to_unload(asset, ""), [], "Most of its calls fail.")
    if not gains:
        if revision.source == "bundled" or any(map(_settles_it, counted)):
            return None
        why = "Nothing shows yet whether it helps."
        return _on_asset("nothing", revision, to_compare(asset, "ablate", PAIRS), counted[-2:], why)
    if revision.promoted or not is_forged(asset) or any(c.verdict in LOSSES for c in counted):
        return None
    diffs = [found for found in counted if found.mode == "diff"]
    if gate_is_open(asset):
        call = on_forged("prepare_promote", asset)
        return _on_asset("promote", revision, call, gains[-1:] + diffs[-1:])
    if any(found.verdict == "inconclusive" and found.pairs >= PAIRS for found in diffs):
        return None
    why = "Promotion also needs a diff that finds no regression on other tasks."
    return _on_asset("nothing", revision, to_compare(asset, "diff", PAIRS), gains[-1:], why)


def _settles_it(found: Compared) -> bool:
    """Whether another ablation would add nothing to this comparison."""
    return found.mode == "ablate" and (found.verdict != "inconclusive" or found.pairs >= PAIRS)


def _evidence_against(revision: Revision, gains: Sequence[Compared]) -> Compared | None:
    """The newest comparison that calls for unloading. Only later harm outweighs a proven gain."""
    # The baseline of a diff may be the revision before, and then it says nothing of unloading.
    revised = revision.saved is not None and bool(revision.saved.previous)
    for found in reversed(revision.counted):
        if found.mode == "diff" and revised:
            continue
        if gains:
            if found.id > gains[-1].id and found.verdict in ("harms", "regressed"):
                return found
        elif found.verdict in (*LOSSES, "no-effect") or _shows_no_use(found, revision):
            return found
    return None


def _shows_no_use(found: Compared, revision: Revision) -> bool:
    if found.verdict == "unused":
        return revision.saved is not None and not revision.uses
    no_better = found.effect < 0 or (found.effect == 0 and (found.ratio or 1) >= 1)
    tested = found.mode == "ablate" and found.pairs >= _ENOUGH_PAIRS and found.any_passed
    return tested and no_better


def _on_asset(
    action: Action, revision: Revision, call: NextCall, cited: Sequence[Compared], why: str = ""
) -> Suggestion:
    asset, reasons = revision.asset, [Reason(why)] if why else []
    for found in cited:
        text = f"{_MODES[found.mode]} says {found.verdict}: {found.figures}."
        reasons.append(Reason.citing(text, [found.id]))
    if revision.uses:
        text = f"Used {plural(revision.uses, 'time')} in real work; {revision.failures:,} failed."
        reasons.append(Reason.citing(text, revision.use_events))
    elif revision.saved and asset.kind != "rule":  # A rule is in every request, uncounted.
        reasons.append(Reason.citing("Never used in real work.", [revision.saved.id]))
    if action == "nothing" and cited and cited[-1].tokens_per_pair:
        price = round(PAIRS * cited[-1].tokens_per_pair, -3)
        reasons.append(Reason(f"It would cost at most about {price:,} tokens."))
    title = f"{'Measure' if action == 'nothing' else action.capitalize()} {asset.ref}"
    newest = max((found.id for found in cited), default=0)
    keys = (f"{action}:{asset_key(asset)}", f"{action}:{asset.digest}")
    return Suggestion(action, title, reasons, asset.ref, call, keys, newest)


def _builds(
    gaps: Iterable[Sequence[GapSeen]], procedures: Iterable[Procedure]
) -> Iterator[Suggestion]:
    for misses in sorted(gaps, key=len, reverse=True):
        # Asking again in one session is weaker evidence than needing it in another.
        if len(misses) >= 3 or len({miss.session for miss in misses}) >= 2:
            gap, title = misses[0].subject, f'Forge a plugin for "{_short(misses[0].query)}"'
            text = f"It was looked for {plural(len(misses), 'time')} and not found."
            reason = Reason.citing(text, [miss.id for miss in misses[-CITED:]])
            yield Suggestion("forge", title, [reason], gap, to_forge(gap), (f"forge:{gap}",))
    for procedure in sorted(procedures, key=lambda procedure: -procedure.rank):
        if procedure.rank >= 3:
            key, command = procedure.key, procedure.text
            title = f"Save a skill for getting `{_short(command)}` to pass"
            text = f"It passed in {plural(procedure.times, 'session')}"
            text += f", {procedure.recoveries} after failing." if procedure.recoveries else "."
            reasons, call = [Reason(text, [key])], to_save(command)
            yield Suggestion("save_skill", title, reasons, key, call, (f"save_skill:{key}",))


def improvement(place: str, procedures: Iterable[Procedure]) -> Suggestion | None:
    """``omd improve``, for a project in which the agent's commands keep failing at first."""
    stumbled = sorted((each for each in procedures if each.recoveries), key=lambda p: -p.recoveries)
    if (count := sum(each.recoveries for each in stumbled)) < _FEWEST_FAILURES:
        return None
    text = f"{count:,} times, a command passed here only after it had failed."
    reasons = [Reason(text, [each.key for each in stumbled[:CITED]])]
    call = NextCall("improve_control", {"action": "prepare_run"}, (), "omd improve")
    title = "Learn a skill for this repository"
    return Suggestion("nothing", title, reasons, place, call, (f"improve:{place}",))


def _short(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:77]}..."
