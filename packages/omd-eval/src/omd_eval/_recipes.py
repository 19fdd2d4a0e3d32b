"""What a workspace is made from, and the files that it starts with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import attrs

from ._git import Blob
from ._mirror import EMPTY_FOLDER, Copy, Source
from ._repository import Commit
from ._trees import LINK, File, Tree

_NOT_REGULAR = (LINK, EMPTY_FOLDER.mode)


@attrs.frozen
class Recipe:
    """A workspace: ``commit`` less ``deletes``, then ``files``, then ``lend``, then ``setup``.

    ``origin`` is the user's clone. ``lend`` gives each lent path's source, by its path in the
    workspace.
    """

    files: Tree = attrs.field(factory=dict, repr=False)
    commit: str = ""
    deletes: Sequence[str] = ()
    origin: Path | None = None
    lend: Mapping[str, Path] = attrs.field(factory=dict)
    setup: Sequence[str] = ()

    @property
    def key(self) -> object:
        sets = (frozenset(self.files.items()), frozenset(self.lend.items()))
        return (*sets, self.commit, tuple(self.deletes), self.origin, tuple(self.setup))


def tracked_files(recipe: Recipe, commit: Commit | None) -> dict[str, Blob | File]:
    files: dict[str, Blob | File] = {**commit.files()} if commit else {}
    # A file takes the place of a folder of the commit, and a folder that of a file.
    parents = (
        {str(parent) for path in recipe.files for parent in Path(path).parents} if files else ()
    )
    for path in (*recipe.deletes, *parents):
        files.pop(path, None)
    if folders := tuple(f"{p}/" for p in recipe.files.keys() - files.keys() if files):
        files = {path: file for path, file in files.items() if not path.startswith(folders)}
    return files | dict(recipe.files)


@attrs.frozen(eq=False)
class StartingFiles(Mapping[str, bytes]):
    """Reads a file only when it is asked for."""

    _layout: Mapping[str, Source]
    _left_out: Sequence[str]
    _read: Callable[[str], bytes]

    def __contains__(self, path: object) -> bool:
        source = self._layout.get(str(path))
        if source is None or (not isinstance(source, Copy) and source.mode in _NOT_REGULAR):
            return False
        return not any(f"{path}/".startswith(f"{name}/") for name in self._left_out)

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._layout)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, path: str) -> bytes:
        if path not in self:
            raise KeyError(path)
        return self._read(path)
