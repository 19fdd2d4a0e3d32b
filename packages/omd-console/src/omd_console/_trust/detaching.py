"""Follows a change to ``.git`` that the user made."""

from omd_core import App, Review, Workspace


def detach_review(before: Workspace, now: Workspace) -> Review:
    effect = f"The hooks and rules approved for {before.repository} no longer apply there."
    return Review(f"Treat {now.folder} as part of {now.repository}", warnings=(effect,))


def detach(app: App, before: Workspace, now: Workspace, *, via: str) -> None:
    app.trust.remember(now)
    app.decisions.record("detached", detach_review(before, now).title, via=via)
