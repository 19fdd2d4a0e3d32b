"""What mining will do, settled before any of the project's code runs."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from omd_core import OmdError, Review, Session, UsageError

from .._history import may_change_code_and_tests, recent_commits
from .._lending import lendable
from .._suites import MAX_TASKS, history_folder
from ._command import find_test_command

MAX_COMMITS = 10_000


class NoCommand(OmdError):
    """The command that runs the tests could not be found, and must be asked for."""


@attrs.frozen
class MiningOrder:
    """``commits`` may change both code and tests, and ``others`` do not. Newest come first."""

    root: str
    into: str
    command: str
    setup: tuple[str, ...]
    links: tuple[str, ...]
    commits: tuple[str, ...]
    others: tuple[str, ...] = ()


def prepare_mining(
    session: Session,
    last: int = 200,
    command: str = "",
    into: Path | None = None,
    setup: Sequence[str] = (),
) -> MiningOrder:
    app, root = session.app, session.workspace.root
    if not 1 <= last <= MAX_COMMITS:
        raise UsageError(f"The number of commits (--last) must be from 1 to {MAX_COMMITS:,}.")
    if not (root / ".git").exists():
        raise OmdError(f"{root} is not in a Git repository, so there is no history to use.")
    try:
        recent = recent_commits(app, root, last)
    except OmdError as error:
        raise OmdError(f"The history of {root} could not be read. {error}") from None
    chosen = [commit for commit in recent if may_change_code_and_tests(commit)][:MAX_TASKS]
    if not chosen:
        shallow = (session.workspace.repository / ".git/shallow").exists()
        remedy = "This clone is shallow: run `git fetch --unshallow`." if shallow else ""
        raise OmdError(
            f"None of the last {len(recent)} commits changes both code and tests. "
            + (
                remedy
                or "Look further back with `omd eval mine --last N`, or use `omd eval capture`."
            )
        )
    changed = [path for commit in chosen for path in commit.paths]
    command = command.strip() or find_test_command(root, session.cwd, changed, app.environ)
    if not command:
        raise NoCommand(
            "The command that runs this project's tests was not found. Install the project's "
            "dependencies, or give the command to `omd eval mine --command COMMAND`."
        )
    folder = (session.cwd / into.expanduser()).resolve() if into else history_folder(session)
    if folder.exists() and not folder.is_dir():
        raise OmdError(f"{folder} is not a folder.")
    ids = tuple(commit.id for commit in chosen)
    others = tuple(commit.id for commit in recent if commit.id not in ids)
    links = tuple(lendable(app, root))
    return MiningOrder(str(root), str(folder), command, tuple(setup), links, ids, others)


def mining_review(order: MiningOrder, count: int | None = None) -> Review:
    """``count`` is the number of commits that are still to be tried."""
    effects = [
        f"Runs `{order.command}` on up to {count or len(order.commits)} commits and their parents, "
        "confined and without network, in throwaway copies.",
        *(f"Runs `{command}` first in each, confined, with network." for command in order.setup),
    ]
    if order.links:
        more = f" and {len(order.links) - 6} more" * (len(order.links) > 6)
        effects.append(f"Lends each a copy of {', '.join(order.links[:6])}{more}.")
    effects.append(f"Writes tasks to {order.into}. Calls no model.")
    return Review(f"Make tasks from the history of {order.root}", tuple(effects))
