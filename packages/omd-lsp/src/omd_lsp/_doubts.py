"""Places that may or may not mean the renamed symbol, and the agent's choice about them."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

from omd_core import OmdError, digest

from ._journal import count, listing
from ._plan import Plan
from ._refactor_arguments import Arguments
from ._server import Spot

MAX_SHOWN = 30
_MAX_FILES_SHOWN, _MAX_LINES_SHOWN = 10, 20

Advice = Literal["include", "leave", "check"]


class Doubt(NamedTuple):
    """Why some places are doubtful. ``untyped`` marks ``x.name`` where ``x`` has no known type."""

    why: str
    advice: Advice
    untyped: bool = False


Doubts = dict[Doubt, list[Spot]]


def settle(plan: Plan, doubts: Doubts, arguments: Arguments) -> list[dict[str, Any]]:
    """Add to the plan what the agent included, and return the doubts that are still open."""
    sources, chosen = plan.server.sources, dict.fromkeys(arguments.leave, False)
    if both := [each for each in arguments.include if each in chosen]:
        raise OmdError(f"Both included and left: {listing(both)}.")
    chosen |= dict.fromkeys(arguments.include, True)
    unknown, still_open = set(chosen), []
    for doubt, spots in doubts.items():
        # An id changes with its places, so that a choice never covers what was not shown.
        id = digest("\n".join(sources.line(spot.path, spot.start) for spot in sorted(spots)))[:5]
        default = chosen.get(id, doubt.untyped if arguments.include_untyped else None)
        lines = {spot: _line(plan, spot) for spot in sorted(spots)}
        unknown -= {id, *lines.values()}
        choices = {spot: chosen.get(line, default) for spot, line in lines.items()}
        if included := [spot for spot, choice in choices.items() if choice]:
            for spot in included:
                plan.replace(spot)
            plan.warn(f"Included on request ({doubt.why})", included)
        if undecided := [spot for spot, choice in choices.items() if choice is None]:
            shown = _shown(plan, undecided)
            still_open.append({"id": id, "why": doubt.why, "advice": doubt.advice, "at": shown})
    if unknown:
        raise OmdError(
            f"Not among the doubtful places: {listing(sorted(unknown))}. "
            "If files have changed, prepare again without include and leave."
        )
    return still_open


def question(still_open: list[dict[str, Any]]) -> dict[str, Any]:
    more = len(still_open) - MAX_SHOWN
    return {
        "doubtful": still_open[:MAX_SHOWN],
        "next": "Nothing is proposed yet. Repeat the call with each id in include (rename there) "
        "or leave. A path:line in either overrides its group."
        + (f" Then {count(more, 'more group')} will be shown." if more > 0 else ""),
    }


def _line(plan: Plan, spot: Spot) -> str:
    return plan.server.sources.place(spot.path, spot.start).rpartition(":")[0]


def _shown(plan: Plan, spots: Sequence[Spot]) -> list[str]:
    """``path:line,line: the first of these lines`` for each file."""
    sources, shown = plan.server.sources, []
    for path, group in groupby(spots, lambda spot: spot.path):
        text, starts = sources.text(path), [spot.start for spot in group]
        lines = listing([*{str(text.line_of(at) + 1): 0 for at in starts}], _MAX_LINES_SHOWN)
        shown.append(f"{sources.name(path)}:{lines}: {text.excerpt(starts[0])}")
    more = len(shown) - _MAX_FILES_SHOWN
    return shown[:_MAX_FILES_SHOWN] + ([f"and {count(more, 'more file')}"] if more > 0 else [])
