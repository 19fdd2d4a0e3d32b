"""``omd skill``."""

import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator

import attrs

from omd_console.cli import Cli
from omd_console.overview import in_full
from omd_console.terminal import page
from omd_contracts.evidence import LOSSES
from omd_contracts.secrets import is_secret_file
from omd_contracts.skills import skills_of
from omd_core import Decider, OmdError, UsageError, one_line, unstructure  # noqa: TID251

from .._folders import own_folders, scope_of, skills_in
from .collection import read_source
from .dialogue import agreed, review_for
from .records import KIND, Content, Installation, Origins, Swap
from .review import items_of
from .shelf import Shelf
from .source import Source


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(action="list", json=False, trial=False, show=False)
    actions = parser.add_subparsers(dest="action")
    add = actions.add_parser("add", help="install a skill, a collection or a plugin's skills")
    add.add_argument("source", help="a folder, or a Git address: URL[@REVISION][#SUBFOLDER]")
    add.add_argument("--name", action="append", default=[], help="only these skills: pdf,xlsx")
    add.add_argument("--path", default="", metavar="SUBFOLDER", help="look only here")
    listed = actions.add_parser("list", help="list the skills that load here, and their sources")
    listed.add_argument("--json", action="store_true", help="print JSON")
    update = actions.add_parser("update", help="show what their sources changed, and apply it")
    update.add_argument("names", nargs="*", metavar="NAME", help="all, if none is named")
    remove = actions.add_parser("remove", help="delete skills' folders; this can be undone")
    remove.add_argument("names", nargs="+", metavar="NAME")
    for each in (add, update, remove):
        each.add_argument("--scope", choices=["user", "project"], help="add uses user by default")
        each.add_argument("--yes", action="store_true", help="agree to the review unasked")
    for each in (add, update):
        each.add_argument("--rev", default="", metavar="REVISION", help="a branch, tag or commit")
        each.add_argument("--show", action="store_true", help="print every file; change nothing")
        each.add_argument("--try", dest="trial", action="store_true", help="measure it first")
        each.add_argument("--suite", default="", help="the tasks for --try (default: history)")
        each.add_argument("--pairs", type=int, metavar="N", help="the most pairs for --try")
        each.add_argument("--tokens", type=int, metavar="N", help="the budget for --try")


def run(args: Namespace, cli: Cli) -> int:
    if args.action in (None, "list"):
        columns = ("name", "scope", "source", "pin")
        cli.print_rows(list(_rows(cli)), columns, as_json=args.json, empty="No skill loads here.")
        return 0
    if args.action != "remove" and not args.trial and (args.suite or args.pairs or args.tokens):
        raise UsageError("--suite, --pairs and --tokens go with --try.")
    own = own_folders(cli.app, cli.session.workspace)
    shelves = [Shelf(cli.app, folder) for folder in own if args.scope in (None, folder.scope)]
    if not shelves:
        raise UsageError("The home folder is no project. Use --scope user, or go to a project.")
    return {"add": _add, "update": _update, "remove": _remove}[args.action](args, cli, shelves)


def _add(args: Namespace, cli: Cli, shelves: list[Shelf]) -> int:
    names = [name.strip() for given in args.name for name in given.split(",")]
    source = Source.parse(args.source, args.rev, args.path)
    return _apply(args, cli, shelves[-1], _plan(cli, shelves[-1], source, names))


def _update(args: Namespace, cli: Cli, shelves: list[Shelf]) -> int:
    if args.rev and not args.names:
        raise UsageError("With --rev, name the skills to move to it.")
    origins, groups = Origins(cli.app), defaultdict(list)
    for shelf in shelves:
        for folder in sorted(shelf.path.glob("[!.]*")):
            if (not args.names or folder.name in args.names) and (origin := origins.get(folder)):
                groups[shelf, origin.source].append(folder.name)
    if unknown := set(args.names).difference(*groups.values()):
        raise OmdError(f"{min(unknown)} was not installed by `omd skill add`, so it has no source.")
    if not groups:
        print("No skill here was installed by `omd skill add`.")
    status = 0
    for (shelf, source), names in groups.items():
        try:
            if not args.names:
                names = [name for name in names if not _is_kept_for_its_edits(shelf, name)]
            if names:
                moved = Source.parse(source.location, args.rev or source.revision, source.folder)
                plan = _plan(cli, shelf, moved, names, updating=True)
                status = max(status, _apply(args, cli, shelf, plan))
        except OmdError as error:  # One source that is gone must not hold up the others.
            print(one_line(f"omd: {', '.join(names)}: {error}"), file=sys.stderr)
            status = max(status, 1)
    return status


def _is_kept_for_its_edits(shelf: Shelf, name: str) -> bool:
    if edited := shelf.read(name).is_edited:
        print(one_line(f"{name} was edited here and is left alone. Name it to update it anyway."))
    return edited


def _remove(args: Namespace, cli: Cli, shelves: list[Shelf]) -> int:
    groups = defaultdict(list)
    for name in dict.fromkeys(args.names):
        holders = [s for s in shelves if name in (path.name for path in s.path.glob("[!.]*"))]
        if len(holders) > 1:
            raise UsageError(f"Both you and this project have {name}. Say which with --scope.")
        if not holders:
            other = skills_of(cli.session).get(name)
            where = " or ".join(str(shelf.path) for shelf in shelves)
            hint = f" It comes from {other.path}." if other else ""
            raise OmdError(f"There is no folder {name} in {where}.{hint}")
        groups[holders[0]].append(Swap(name, _present(cli, holders[0], name), Content()))
    for shelf, swaps in groups.items():
        _apply(args, cli, shelf, Installation(shelf.folder.source, tuple(swaps)))
    return 0


def _present(cli: Cli, shelf: Shelf, name: str) -> Content:
    content = shelf.read(name, keep=True)
    if not (content.files and shelf.folder.within):
        return content
    definition = content.skill(cli.app, shelf.path / name).definition(shelf.folder.within)
    return attrs.evolve(content, approved=cli.app.trust.approved(cli.session.workspace, definition))


def _plan(
    cli: Cli, shelf: Shelf, source: Source, names: list[str], *, updating: bool = False
) -> Installation:
    found = read_source(cli.app, source, names)
    if missing := [name for name in names if name not in found.skills]:
        if not updating and len(found.skills) < len(set(names)):
            raise OmdError(f"{source} has no skill named {', '.join(missing)}.")
        if updating:
            print(one_line(f"No longer in {source}, and left as it is: {', '.join(missing)}"))
    swaps = []
    for name, new in found.skills.items():
        if updating and name not in names:
            continue
        old = _present(cli, shelf, name)
        # People keep a skill's keys in its folder. They are not for another author's scripts.
        if old.is_edited and old.origin and old.origin.source.location == source.location:
            keys = {file: blob for file, blob in old.files.items() if is_secret_file(file)}
            new = attrs.evolve(new, files=keys | new.files)
        same_source = old.origin is not None and old.origin.source == source and old.approved
        if not same_source or (old.files, old.programs) != (new.files, new.programs):
            swaps.append(Swap(name, old, new))
    if not swaps:
        print(one_line(f"Up to date with {source}: {', '.join(found.skills)}"))
    return Installation(shelf.folder.source, tuple(swaps), (*found.notes,), (*found.claims,))


def _apply(args: Namespace, cli: Cli, shelf: Shelf, plan: Installation) -> int:
    if not plan.swaps:
        return 0
    if args.show:
        overview = attrs.evolve(review_for(cli, shelf, plan), blocks=())
        page(f"{overview.as_text()}\n\n{in_full(items_of(shelf, plan))}")
        return 0
    if args.trial:
        from .trial import measure

        plan = agreed(cli, shelf, plan, yes=args.yes, trying=True)
        report = measure(args, cli, shelf, plan)
        if args.yes and not report.gain:
            print("It showed no gain, so nothing was installed. To install it, leave out --try.")
            return 3 if report.verdict in LOSSES else 4
    plan = agreed(cli, shelf, plan, yes=args.yes)
    proposal = cli.app.proposals.prepare(cli.session, KIND, unstructure(plan))
    done = cli.app.shared(Decider).approve(proposal, via="terminal", session=cli.session)
    if done.status != "committed":
        raise OmdError(done.outcome())
    print(one_line(f"{done.outcome()} To take it back: omd proposals undo {done.id}"))
    return 0


def _rows(cli: Cli) -> Iterator[dict[str, object]]:
    """The skills that load here, and installed ones that are hidden or wait for review."""
    origins, loaded = Origins(cli.app), {s.path: s for s in skills_of(cli.session).values()}
    own = own_folders(cli.app, cli.session.workspace)
    held = (skill for folder in own for skill in skills_in(cli.app, folder))
    installed = {skill.path: skill for skill in held if origins.get(skill.path.parent)}
    for skill in sorted((installed | loaded).values(), key=lambda skill: skill.name):
        origin = origins.get(skill.path.parent)
        edited = origin is not None and origin.digest != skill.digest
        pin = origin.commit[:12] or origin.digest[:12] if origin else ""
        yield {
            "name": skill.name,
            "scope": scope_of(cli.app, cli.session.workspace, skill.path),
            "source": str(origin.source) if origin else skill.source,
            "pin": pin + " (edited)" * edited + " (does not load)" * (skill.path not in loaded),
            "loads": skill.path in loaded,
            "commit": origin.commit if origin else "",
            "digest": skill.digest,
            "edited": edited,
            "path": str(skill.path),
            "description": skill.description,
        }
