"""The overview as one HTML document, with no script and nothing to fetch."""

import time
from collections.abc import Mapping
from pathlib import Path

from omd_console.html import template
from omd_console.terminal import TerminalHost
from omd_contracts.hooks import omd_bridge_methods
from omd_core import App, OmdError, Session, digest, one_line

from ._overview import Overview, overview
from ._suggestion import plural


def serve(app: App, query: Mapping[str, str]) -> str:
    """``/omd``, for the chosen project, or else the one that omd was started in."""
    chats = (session.workspace.folder for session in list(app.sessions.values()))
    waiting_in = (proposal.folder for proposal in app.proposals.having("pending"))
    folders = dict.fromkeys(
        [Path.cwd(), *chats, *map(Path, [*waiting_in, *app.trust.repositories()])]
    )
    roots = (app.trust.workspace(folder).root for folder in folders if folder.is_dir())
    projects = {digest(ascii(str(root)))[:12]: root for root in roots}
    chosen = query.get("project", next(iter(projects)))
    if chosen not in projects:
        raise OmdError("That project is no longer open. Choose one at /omd.")
    # It is never started, so that looking at a project runs none of its hooks.
    session = Session(app, TerminalHost(), "overview", projects.pop(chosen), None)
    return render(overview(session), projects, has_panel="panel" in app.named(omd_bridge_methods))


def render(
    found: Overview, others: Mapping[str, Path] | None = None, *, has_panel: bool = False
) -> str:
    """``others`` are the projects to link to, by their key."""
    path = Path(__file__).with_name("overview.html")
    page = template(path, one_line, when=_when, plural=plural, across=_across)
    return page.render(page=found, others=others, has_panel=has_panel, now=time.time())


def _when(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def _across(effect: float) -> str:
    """Where an effect lies on an axis from -1 to 1, leaving room for a mark at each end."""
    return f"{50 + 47 * effect:.1f}%"
