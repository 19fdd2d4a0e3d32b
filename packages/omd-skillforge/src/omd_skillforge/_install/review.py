"""What the user reads before skills are installed, updated or removed."""

from collections.abc import Iterator
from pathlib import Path

import attrs

from omd_console.overview import Item, content_blocks, numbered, summary_blocks
from omd_contracts.shared_results import ResultImported
from omd_contracts.skills import skills_of
from omd_core import Block, Change, Definition, Job, Review

from .._change import context_bytes
from .._folders import REACH
from .._review import eval_results
from .records import Content, Installation, Swap
from .shelf import Shelf

_BUILT = ("node_modules", ".venv")


def items_of(shelf: Shelf, plan: Installation) -> list[Item]:
    """One item for each skill, those with scripts first."""

    def definition(name: str, content: Content) -> Definition | None:
        if not content.files:
            return None
        skill = content.skill(shelf.app, Path(name))
        return attrs.evolve(skill.definition(Path()), name=name)

    def change(swap: Swap) -> Change:
        # A diff against text that nobody approved would leave that text unread.
        old = swap.old if swap.old.approved or not swap.new.files else Content()
        return Change(definition(swap.name, old), definition(swap.name, swap.new))

    return numbered(map(change, plan.swaps))


def review_of(job: Job, shelf: Shelf, plan: Installation) -> Review:
    swaps, reach = plan.swaps, REACH[shelf.folder.scope]
    what = f"the skill {swaps[0].name}" if len(swaps) == 1 else f"{len(swaps)} skills"
    warnings = (*_warnings(job, shelf, plan), *plan.notes)
    if not any(swap.new.files for swap in swaps):
        effects = [f"Delete {shelf.path / s.name} ({len(s.old.files)} files)." for s in swaps]
        effects.append("All is kept for an undo, except node_modules, .venv and __pycache__.")
        return Review(f"Remove {what} from {reach}", tuple(effects), warnings)
    items = items_of(shelf, plan)
    size = sum(context_bytes(swap.new.skill(job.app, shelf.path / swap.name)) for swap in swaps)
    origins = {(o.source, o.commit): None for swap in swaps if (o := swap.new.origin)}
    effects = [
        f"From {source}, {f'commit {at}' if at else 'as on disk'}." for source, at in origins
    ]
    effects.append(f"Into {shelf.path}. Descriptions take {size:,} bytes of each request.")
    if len(swaps) == 1:
        effects.append(f"Its digest is {swaps[0].new.digest}.")
    is_update = all(swap.old.files for swap in swaps)
    content = content_blocks(items, whole=is_update)
    if not content and not is_update:
        effects.append("Each is summed up in a line. Open one, or pass --show, to read all of it.")
    results = [line for swap in swaps for line in _results(job, swap)] + list(plan.claims)
    blocks = [*summary_blocks(items), *[Block("Evals", "\n".join(results))] * bool(results)]
    title = f"{'Update' if is_update else 'Install'} {what} for {reach}"
    return Review(title, tuple(effects), warnings, (*blocks, *content))


def _warnings(job: Job, shelf: Shelf, plan: Installation) -> Iterator[str]:
    loaded = skills_of(job.session) if job.session else {}
    for swap in plan.swaps:
        old, new, other = swap.old, swap.new, loaded.get(swap.name)
        if old.is_edited:
            yield f"{swap.name} was edited after it was installed. Only an undo brings that back."
        if not new.origin:
            continue
        if built := [name for name in _BUILT if any((shelf.path / swap.name).glob(f"**/{name}"))]:
            yield f"It deletes {' and '.join(built)} in {swap.name}, which no undo brings back."
        if old.files and not (
            old.origin and old.origin.source.location == new.origin.source.location
        ):
            yield f"It replaces {shelf.path / swap.name}, which is not from this source."
        elif other and other.path.parent != shelf.path / swap.name:
            if other.rank > shelf.folder.rank:
                yield f"{swap.name} takes the place of the {other.source} skill of that name."
            else:
                yield f"{swap.name} may not load here: {other.path} has the same name."
        if old.files and (
            flipped := (set(old.programs) ^ set(new.programs)) & old.files.keys() & new.files.keys()
        ):
            yield f"In {swap.name}, the executable bit changes on {', '.join(sorted(flipped))}."


def _results(job: Job, swap: Swap) -> Iterator[str]:
    for result in eval_results(job, swap.new.digest):
        yield f"{swap.name}: Your result: {result}."
    for imported in job.app.events.read(ResultImported, subject=swap.new.digest):
        yield f"{swap.name}: {imported.result.claim}"
