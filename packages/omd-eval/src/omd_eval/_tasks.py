"""A task: its folder, its YAML file and its stored form."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import yaml
from attrs.validators import gt

from omd_core import (
    Ledger,
    OmdError,
    Workspace,
    inside,
    read_yaml,
    structure,
    unstructure,
    write_atomically,
)

from ._recipes import Recipe
from ._trees import File, Tree, is_content, pack, read_tree, relative_path, unpack

TASK_FILES = ("task.yml", "task.yaml")
TREES = ("fixture", "checks", "solution")
# Stored only when given, so that a suite without them keeps its digest, approval and trials.
_OPTIONAL_KEYS = ("commit", "absent", "fix", "show_checks", "setup")


@attrs.frozen
class Limits:
    """A trial that passes one of these is stopped, and fails."""

    seconds: float = attrs.field(default=600.0, validator=[gt(0), attrs.validators.le(86400)])
    steps: int = attrs.field(default=60, validator=gt(0))
    tokens: int = attrs.field(default=2_000_000, validator=gt(0))


@attrs.frozen
class Spec:
    """``task.yml``, less the files written in it.

    The workspace starts as ``commit`` less the files in ``absent``, under the task's own fixture.
    ``fix`` is a later commit: its tests are the checks, and its other changes the solution.
    ``setup`` commands run before the agent starts. ``deletes`` are files that the solution
    removes. ``links`` lends the workspace folders that are too large to copy. ``session`` and
    ``origin`` say where it was captured.
    """

    prompt: str
    assertions: tuple[dict[str, Any], ...]
    limits: Limits = Limits()
    deletes: tuple[str, ...] = ()
    links: dict[str, str] = attrs.field(factory=dict)
    session: str = ""
    origin: str = ""
    commit: str = ""
    absent: tuple[str, ...] = ()
    fix: str = ""
    show_checks: bool = False
    setup: tuple[str, ...] = ()


@attrs.frozen
class Task:
    """``checks`` are laid over the workspace after the agent has finished.

    ``repository`` is the clone on this machine that holds the commit and the lent folders. It is
    empty for a task that needs none.
    """

    name: str
    spec: Spec
    fixture: Tree = attrs.field(repr=False)
    checks: Tree = attrs.field(repr=False)
    solution: Tree = attrs.field(repr=False)
    repository: str = ""

    @property
    def lent(self) -> dict[str, Path]:
        """Each lent folder's absolute path, by its path in the workspace.

        An absolute path from someone else's machine stands for the same folder of this clone.
        """
        lent = {name: Path(self.repository, target) for name, target in self.spec.links.items()}
        for name, target in lent.items():
            if self.repository and not target.exists() and Path(self.repository, name).exists():
                lent[name] = Path(self.repository, name)
        return lent

    @property
    def recipe(self) -> Recipe:
        spec, origin = self.spec, self.repository or self.spec.origin
        place = Path(origin) if origin else None
        return Recipe(self.fixture, spec.commit, spec.absent, place, self.lent, spec.setup)

    @property
    def has_solution(self) -> bool:
        return bool(self.solution or self.spec.deletes)

    @property
    def commands(self) -> list[str]:
        """Every shell command that the task runs, for a review."""
        given = (each.get("command", each.get("tests")) for each in self.spec.assertions)
        runs = (value.get("run") if isinstance(value, dict) else value for value in given)
        return [*self.spec.setup, *(str(run) for run in runs if run)]

    def with_spec(self, **keys: Any) -> "Task":
        return attrs.evolve(self, spec=attrs.evolve(self.spec, **keys))

    def store(self, ledger: Ledger) -> dict[str, Any]:
        trees = {tree: ledger.put_blob(pack(getattr(self, tree))) for tree in TREES}
        spec = {k: v for k, v in unstructure(self.spec).items() if v or k not in _OPTIONAL_KEYS}
        place = {"repository": self.repository} if self.repository else {}
        return {"name": self.name, "spec": spec, **trees, **place}

    @classmethod
    def restore(cls, ledger: Ledger, record: Mapping[str, Any]) -> "Task":
        trees = {tree: unpack(ledger.get_blob(record[tree])) for tree in TREES}
        spec = structure(record["spec"], Spec)
        return cls(record["name"], spec, **trees, repository=record.get("repository", ""))


def task_file(folder: Path) -> Path | None:
    files = (path for path in sorted(folder.iterdir()) if path.name.lower() in TASK_FILES)
    return next(files, None)


def read_task(file: Path) -> Task:
    """Files come from the folders beside ``file``, and from its keys of the same names."""
    if file.is_symlink() or not file.is_file():
        raise OmdError(f"{file} is not a regular file")
    data = read_yaml(file)
    try:
        if not isinstance(data, dict):
            raise OmdError("expected the keys prompt and assertions")
        data = {str(key).lower(): value for key, value in data.items() if value is not None}
        trees = {tree: _read_files(file.parent / tree, data.pop(tree, {})) for tree in TREES}
        spec = structure(_spelled_out(data), Spec)
        _validate(spec)
        repository = _repository(file, spec)
    except OmdError as error:
        raise OmdError(f"{file}: {error}") from None
    assertions = ({name.lower(): given for name, given in each.items()} for each in spec.assertions)
    spec = attrs.evolve(spec, assertions=tuple(assertions))
    return Task(file.parent.name, spec, **trees, repository=repository)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def write_task_file(file: Path, spec: Spec, root: Path) -> None:
    """For a task of the repository ``root``. Keys with nothing in them are left out."""
    keys = unstructure(spec) | {"limits": None, "links": list(spec.links)}
    keys["origin"] = "" if inside(file.parent, root) else str(root)
    keys["assertions"] = keys.pop("assertions")  # The long lists of tests read best at the end.
    given = {key: value for key, value in keys.items() if value}
    text = yaml.dump(given, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    write_atomically(file, text)


def _spelled_out(data: dict[str, Any]) -> dict[str, Any]:
    """Expand the short forms: one set-up command, and a list of folders lent in place."""
    for key in ("setup", "links"):
        if isinstance(data.get(key), str):
            data[key] = [data[key]]
    if isinstance(data.get("links"), list):
        data["links"] = {name: name for name in structure(data["links"], list[str], "links")}
    for key in data.keys() & {"commit", "fix"}:
        if not isinstance(data[key], str):
            raise OmdError(f"{key}: put the commit's id in quotes, or YAML reads it as a number")
        data[key] = data[key].strip().lower()
    return data


def _repository(file: Path, spec: Spec) -> str:
    """Where it was captured if that is still there, or else the clone that holds the task."""
    targets = [Path(target) for target in spec.links.values()]
    if not spec.commit and all(path.is_absolute() and path.exists() for path in targets):
        return ""
    for place in map(Path, filter(None, (spec.origin, str(file.parent.resolve())))):
        if place.is_dir() and ((root := Workspace.at(place).root) / ".git").exists():
            return str(root)
    if spec.commit or not all(path.is_absolute() for path in targets):
        raise OmdError(
            "a task with a commit or a relative link must lie in its repository, or name that "
            "repository's folder in `origin`"
        )
    return ""


def _read_files(folder: Path, inline: object) -> Tree:
    tree = read_tree(folder)
    for name, text in structure(inline, dict[str, str], folder.name).items():
        if not is_content(path := relative_path(name)):
            raise OmdError(f"{folder.name}: {name} cannot be part of a task")
        if path in tree:
            raise OmdError(f"{folder.name}: {name} is given twice")
        tree[path] = File(text.encode())
    if both := sorted(tree.keys() & {str(p) for path in tree for p in Path(path).parents}):
        raise OmdError(f"{folder.name}: {both[0]} is both a file and a folder")
    return tree


def _validate(spec: Spec) -> None:
    if not spec.prompt.strip():
        raise OmdError("prompt: must not be empty")
    if not spec.assertions:
        raise OmdError("assertions: a task needs at least one")
    if any(len(assertion) != 1 for assertion in spec.assertions):
        raise OmdError("assertions: each item has one key, as in `- command: pytest -q`")
    for path in (*spec.deletes, *spec.absent, *spec.links):
        if not is_content(relative_path(path)):
            raise OmdError(f"{path} cannot be part of a task")
    for target in spec.links.values():
        if not Path(target).is_absolute():
            relative_path(target)
    if spec.origin and not Path(spec.origin).is_absolute():
        raise OmdError(f"{spec.origin} must be an absolute path")
    for key, commit in (("commit", spec.commit), ("fix", spec.fix)):
        if commit and not re.fullmatch("[0-9a-f]{7,64}", commit):
            raise OmdError(f"{key}: give the commit's id; a branch or a tag can move")
    if spec.fix and not spec.commit:
        raise OmdError("fix: needs `commit`, the state before the fix")
    if not all(command.strip() for command in spec.setup):
        raise OmdError("setup: a command must not be empty")
