"""From the model's arguments to a proposal."""

from contextlib import suppress
from typing import Any

import attrs

from omd_contracts.skills import Skill, skills_of
from omd_contracts.turns import TURNS
from omd_core import OmdError, Proposal, Session, digest, inside, redact

from ._arguments import Arguments
from ._change import Change, Revision, Site
from ._claims import proving_runs
from ._document import check_name, render
from ._folders import Folder, folders, is_approved, own_folders, skills_in


def prepare_save(session: Session, arguments: Arguments) -> Proposal:
    check_name(name := arguments.name)
    site = site_for(session, name, arguments.scope)
    old, fields = present(session, site)
    description = f"{arguments.description} {arguments.when_to_use}"
    change = change_to(site, name, old, render(name, description, arguments.body, fields))
    claim = arguments.verified_by.strip()
    change = attrs.evolve(change, verified_by=redact(claim), proof=_proof(session, claim))
    return session.app.proposals.prepare(session, "skill-write", attrs.asdict(change))


def site_for(session: Session, name: str, scope: str | None) -> Site:
    folder = own_folders(session.app, session.workspace)[-1 if scope == "user" else 0]
    return _existing(session, name, scope) or Site(folder, folder.path / name / "SKILL.md")


def present(session: Session, site: Site) -> tuple[Revision, dict[str, Any]]:
    """What the site holds now, and the front matter that a new revision keeps."""
    folder, before = site.folder, site.content()
    old, fields = Revision(), {}
    if before is not None:
        old = Revision(digest(before))
        # An unreadable skill can still be replaced, and restored.
        with suppress(OmdError):
            current = folder.read(site.path)
            old = _revision(session, folder, current)
            fields = dict(current.fields) if old.pin or folder.within is None else {}
    return old, fields


def change_to(site: Site, name: str, old: Revision, text: str) -> Change:
    folder = site.folder
    skill = folder.read(site.path, text.encode())
    if folder.within and not old.pin:
        _refuse_links(skill)
    new = Revision.of(skill, folder.within)
    if new == old:
        raise OmdError(f"{site.path} already holds exactly this. Nothing to save.")
    return Change(name, folder.source, str(site.path.relative_to(folder.path)), old, new, text)


def prepare_remove(session: Session, arguments: Arguments) -> Proposal:
    name = arguments.name
    site = _existing(session, name, arguments.scope)
    if site is None:
        raise OmdError(_why_not_removable(session, arguments))
    site.content()
    old = _revision(session, site.folder, site.folder.read(site.path))
    change = Change(name, site.folder.source, str(site.path.relative_to(site.folder.path)), old)
    return session.app.proposals.prepare(session, "skill-remove", attrs.asdict(change))


def _refuse_links(skill: Skill) -> None:
    """Raise if a file links outside the skill's folder: the agent could read it in the review."""
    folder = skill.path.parent
    if links := [name for name in skill.files if not inside(folder / name, folder)]:
        raise OmdError(
            f"{folder / links[0]} is a link that leaves the skill's folder. Remove it, or ask "
            "the user to review the skill with /omd-trust first."
        )


def _existing(session: Session, name: str, scope: str | None) -> Site | None:
    for folder in folders(session.app, session.workspace):
        if folder.scope in ([scope] if scope else ["project", "user"]):
            for skill in skills_in(session.app, folder):
                if skill.name == name:
                    return Site(folder, skill.path)
    return None


def _revision(session: Session, folder: Folder, skill: Skill) -> Revision:
    approved = is_approved(session.app, session.workspace, folder, skill)
    return Revision.of(skill, folder.within if approved else None)


def _proof(session: Session, claim: str) -> str:
    """The command and output that prove the claim, or "" if the host reports no calls."""
    if not session.host.reports_calls:
        return ""
    if not claim:
        raise OmdError("Refused: give verified_by, the bash command that proved the procedure.")
    lines = []
    for run in proving_runs(claim, session.app.service(TURNS).read(session=session.root.id)):
        lines += [f"$ {run.command}", *(x[:200] for x in run.output.strip().splitlines()[-8:])]
    return "\n".join(lines)


def _why_not_removable(session: Session, arguments: Arguments) -> str:
    skill = skills_of(session).get(arguments.name)
    if skill is None:
        return f"There is no skill named {arguments.name!r}."
    if skill.source == "bundled":
        return (
            f"{skill.name} comes with oh-my-dsh. The user can switch it off with "
            f"`bundled_skills: {{{skill.name}: false}}` in {session.app.home.config}."
        )
    where = f"the {arguments.scope} skill folders" if arguments.scope else "a folder of the harness"
    return f"{skill.name} is not in {where}. It comes from {skill.path}."
