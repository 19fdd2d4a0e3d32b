"""A task: its folder, its YAML file and its stored form."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import gt

from omd_core import Ledger, OmdError, read_yaml, structure, unstructure

from ._trees import File, Tree, is_content, pack, read_tree, relative_path, unpack

TASK_FILES = ("task.yml", "task.yaml")
TREES = ("fixture", "checks", "solution")


@attrs.frozen
class Limits:
    """A trial that passes one of these is stopped, and fails."""

    seconds: float = attrs.field(default=600.0, validator=[gt(0), attrs.validators.le(86400)])
    steps: int = attrs.field(default=60, validator=gt(0))
    tokens: int = attrs.field(default=2_000_000, validator=gt(0))


@attrs.frozen
class Spec:
    """``task.yml``, less the files written in it.

    ``deletes`` are files that the solution removes. ``links`` lends the workspace folders that
    are too large to copy, read-only. ``session`` and ``origin`` say where it was captured.
    """

    prompt: str
    assertions: tuple[dict[str, Any], ...]
    limits: Limits = Limits()
    deletes: tuple[str, ...] = ()
    links: dict[str, str] = attrs.field(factory=dict)
    session: str = ""
    origin: str = ""


@attrs.frozen
class Task:
    """``checks`` are laid over the workspace after the agent has finished."""

    name: str
    spec: Spec
    fixture: Tree = attrs.field(repr=False)
    checks: Tree = attrs.field(repr=False)
    solution: Tree = attrs.field(repr=False)

    def store(self, ledger: Ledger) -> dict[str, Any]:
        trees = {tree: ledger.put_blob(pack(getattr(self, tree))) for tree in TREES}
        return {"name": self.name, "spec": unstructure(self.spec), **trees}

    @classmethod
    def restore(cls, ledger: Ledger, record: Mapping[str, Any]) -> "Task":
        trees = [unpack(ledger.get_blob(record[tree])) for tree in TREES]
        return cls(record["name"], structure(record["spec"], Spec), *trees)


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
        trees = [_read_files(file.parent / tree, data.pop(tree, {})) for tree in TREES]
        spec = structure(data, Spec)
        _validate(spec)
    except OmdError as error:
        raise OmdError(f"{file}: {error}") from None
    assertions = ({name.lower(): given for name, given in each.items()} for each in spec.assertions)
    return Task(file.parent.name, attrs.evolve(spec, assertions=tuple(assertions)), *trees)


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
    for path in (*spec.deletes, *spec.links):
        if not is_content(relative_path(path)):
            raise OmdError(f"{path} cannot be part of a task")
    for target in filter(None, (*spec.links.values(), spec.origin)):
        if not Path(target).is_absolute():
            raise OmdError(f"{target} must be an absolute path")
