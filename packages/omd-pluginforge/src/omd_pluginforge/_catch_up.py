"""Keeps a session up to date with decisions made elsewhere."""

from omd_core import Session, SessionStarted, ToolFinished

from ._authority import has_mounted, keys_of


def observe(session: Session, event: SessionStarted | ToolFinished) -> None:
    # An MCP client has no steps, so it catches up when it asks after its proposal.
    if isinstance(event, SessionStarted) or event.name == "proposal_control":
        catch_up(session, event)


def catch_up(session: Session, _: object) -> None:
    """Pick up what was approved or withdrawn elsewhere, such as on a terminal."""
    root = session.root
    if root.host.keeps_sessions and (root.shared(has_mounted) or keys_of(root)):
        from ._mounts import Mounts

        root.shared(Mounts).sync()
