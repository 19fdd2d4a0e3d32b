"""What the user reads before a skill is saved or removed."""

from collections.abc import Iterator

from omd_contracts.diffs import diff_block, shown_content
from omd_contracts.evidence import Compared
from omd_contracts.skills import Skill, skills_of
from omd_core import Block, Job, Review, find_secrets

from ._change import Change, Site
from ._claims import can_hide_failure
from ._folders import REACH
from ._words import likeness, words

_ALIKE = 0.6


def review_save(job: Job, change: Change, site: Site, text: str) -> Review:
    skill = site.folder.read(site.path, text.encode())
    before = site.content()
    # A diff against text that nobody approved would leave that text unread.
    unreviewed = site.folder.within is not None and change.old.pin is None
    effects = [
        f"{'Create' if before is None else 'Replace'} {site.path}",
        f"It can load in {REACH[site.folder.scope]} at once, and its description adds "
        f"{change.new.context_bytes} bytes to each request.",
    ]
    warnings = find_secrets(text)
    if before is None or unreviewed:
        blocks = [diff_block(site.path.name, "", text)]
    else:
        blocks = [diff_block(site.path.name, shown_content(before), text)]
    if unreviewed:
        others = {name: data for name, data in skill.files.items() if name != site.path.name}
        blocks += [
            Block(f"Already in the folder: {n}", shown_content(d)) for n, d in others.items()
        ]
        if others:
            warnings.append(f"This also approves {len(others)} other file(s) in its folder.")
    if change.evidence:
        effects.append(change.evidence)
    elif change.proof:
        effects.append(f"Verified: this passed in the session: {change.verified_by}")
        blocks.append(Block("The run that verified it (exit code 0)", change.proof))
        if can_hide_failure(change.verified_by):
            warnings.append("The verifying command can exit 0 even if the procedure failed.")
    else:
        claim = f" The agent says it ran: {change.verified_by}" if change.verified_by else ""
        warnings.insert(0, f"This procedure is unverified: this host reports no commands.{claim}")
    if change.old.digest:
        effects.append(f"Eval of the current revision: {_evidence(job, change.old.digest)}")
        effects.append(f"Eval of the new revision: {_evidence(job, change.new.digest)}")
    if job.session is not None:
        warnings += _overlaps(skill, skills_of(job.session))
    title = f"{'Save' if before is None else 'Update'} the {site.folder.scope} skill {change.name}"
    return Review(title, tuple(effects), tuple(warnings), tuple(blocks))


def review_removal(job: Job, change: Change, site: Site) -> Review:
    effects = (
        f"Delete {site.path}. Other files in its folder stay.",
        f"It stops loading in {REACH[site.folder.scope]}. Its text is kept for an undo.",
        f"Eval of this revision: {_evidence(job, change.old.digest)}",
    )
    block = diff_block(site.path.name, shown_content(site.content() or b""), "")
    return Review(f"Remove the {site.folder.scope} skill {change.name}", effects, (), (block,))


def _evidence(job: Job, digest: str) -> str:
    return f"{'; '.join(eval_results(job, digest)) or 'no evidence; it has not been measured'}."


def eval_results(job: Job, digest: str) -> list[str]:
    """The verdict and figures of each finished eval of this content, in this project."""
    latest = {
        found.comparison: found
        for found in job.app.events.read(Compared, subject=digest)
        if found.finished and found.asset.belongs_in(job.workspace)
    }
    return [
        f"{found.verdict} ({found.mode}, {found.figures}"
        f"{'' if found.suite_approved else ', on a suite you have not approved'})"
        for found in latest.values()
    ]


def _overlaps(skill: Skill, loaded: dict[str, Skill]) -> Iterator[str]:
    mine = words(skill.description), words(skill.body)
    alike = []
    for other in loaded.values():
        if other.path == skill.path:
            continue
        if other.name != skill.name:
            theirs = words(other.description), words(other.body)
            alike.append((max(map(likeness, mine, theirs)), other.name))
        elif other.rank < skill.rank:
            yield f"Here it will not load: {other.path} has the same name and comes first."
        else:
            yield f"It takes the place of the skill of the same name in {other.path}."
    for share, name in sorted(alike, reverse=True)[:3]:
        if share >= _ALIKE:
            yield f"Near-duplicate of the skill {name} ({share:.0%} of the words are shared)."
