"""An eval's result as a file to share. It is shown to the reader, and never used as evidence."""

import json
from collections.abc import Mapping
from pathlib import Path

import attrs

from omd_core import Event, OmdError, one_line, structure

SUFFIX = ".omd-eval.json"
FORMAT = 1
MAX_BYTES = 1 << 20


@attrs.frozen
class SharedArm:
    label: str
    snapshot: str
    model: str
    trials: int
    passed: int


@attrs.frozen(kw_only=True)
class SharedResult:
    """``subject`` is the digest of what was measured, and ``suite`` that of the tasks."""

    format: int
    run: str
    date: str
    mode: str
    ref: str
    subject: str
    suite: str
    tasks: int
    verdict: str
    measurements: tuple[str, ...]
    arms: tuple[SharedArm, ...]
    versions: Mapping[str, str]

    @classmethod
    def read(cls, path: Path) -> "SharedResult":
        try:
            if not path.is_file() or path.stat().st_size > MAX_BYTES:
                raise OmdError(f"expected a file of up to {MAX_BYTES >> 20} MiB")
            data = json.loads(path.read_bytes())
            if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
                raise OmdError("its format is unknown here, so upgrade omd-eval")
            return structure(data, cls)
        except (OmdError, OSError, ValueError, RecursionError) as error:
            raise OmdError(f"{path} is not an exported eval result: {error}") from None

    @property
    def claim(self) -> str:
        """One line, which says first that the result is not the reader's own."""
        model = self.arms[-1].model if self.arms else "no model"
        said = f"{self.verdict} ({self.mode}, tasks: {self.tasks}, {model}, {self.date})."
        figures = " ".join(self.measurements)
        return one_line(f"Someone else's result, not checked here: {said} {figures}")[:500]


@attrs.frozen(kw_only=True)
class ResultImported(Event):
    """Its subject is the digest of what the result measured."""

    type = "eval.imported"
    result: SharedResult
    file: str
