"""Skills as things that an eval can freeze, leave out and set up again."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from omd_contracts.evaluation import Asset
from omd_contracts.skills import Skill, folder_named, read_skill, skills_of
from omd_core import App, OmdError, Session, inside, structure, write_atomically

from ._change import Change, Site, context_bytes
from ._folders import BUNDLED, folders, is_approved, scope_of, skills_in
from ._rules.assets import assets as rule_assets


def assets(session: Session) -> Iterator[Asset]:
    yield from rule_assets(session)
    for skill in skills_of(session).values():
        # Another agent's command is offered as a skill, but cannot be set up as one.
        if not skill.expand or skill.path.name.lower() == "skill.md":
            yield asset_of(session, skill)
    for folder in folders(session.app, session.workspace):
        for skill in skills_in(session.app, folder) if folder.within else ():
            if not is_approved(session.app, session.workspace, folder, skill):
                yield asset_of(session, skill, f"unreviewed:{skill.name}")
    proposals = session.app.proposals
    for proposal in proposals.having("pending"):
        if proposal.kind == "skill-write" and proposals.visible_to(session, proposal):
            change = structure(proposal.payload, Change)
            # One that has gone stale can never be saved, so it is not worth measuring.
            with suppress(OmdError):
                site = Site.of(session.app, session.workspace, change)
                skill = site.folder.read(site.path, proposal.payload["text"].encode())
                if skill.digest == change.new.digest and site.holds(change.old):
                    yield asset_of(session, skill, proposal.id)


def asset_of(session: Session, skill: Skill, proposal: str = "") -> Asset:
    return Asset(
        ref=f"skill:{skill.name}",
        kind="skill",
        name=skill.name,
        digest=skill.digest,
        files=skill.files,
        installer=f"{__name__}:install",
        scope=scope_of(session.app, session.workspace, skill.path),
        context_bytes=context_bytes(skill),
        proposal=proposal,
        sources=(skill.path.parent if skill.path.name.lower() == "skill.md" else skill.path,),
        remover=f"{__name__}:switch_off" if skill.path.is_relative_to(BUNDLED) else "",
    )


def switch_off(app: App, asset: Asset) -> None:
    app.settings.choose("bundled_skills", asset.name, False)


def install(app: App, asset: Asset) -> None:
    """Write the skill into a trial's home, byte for byte, so that its digest stays the same."""
    root = app.home.root / "skills"
    main = next((name for name in asset.files if name.lower() == "skill.md"), None)
    folder = root / quote(asset.name, safe=": ") if main else root
    for name, content in asset.files.items():
        if not inside(folder / name, root):
            raise OmdError(f"{asset.ref} names a file outside its folder: {name}")
        mode = 0o755 if content.startswith(b"#!") else 0o644
        write_atomically(folder / name, content, mode=mode, sync=False)
    # Claude Code names a skill after its plugin and folder, and not by its front matter.
    if main and read_skill(folder / main, "", 0).name != asset.name:
        folder.rename(root / folder_named(asset.name))
