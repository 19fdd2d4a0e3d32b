"""The two small documents that describe a version and a release."""

import json
import platform
import sys
from pathlib import Path
from typing import TypeVar

import attrs

from omd_core import OmdError, structure, unstructure

from ._layout import DISTRIBUTION

FORMAT = 1
TOP_FOLDER = "oh-my-dsh"
T = TypeVar("T")


@attrs.frozen
class Distribution:
    """``key`` signs later releases. ``health`` holds ``omd`` commands that must succeed."""

    version: str
    platform: str
    key: str
    health: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, folder: Path) -> "Distribution":
        return load((folder / DISTRIBUTION).read_bytes(), cls, str(folder / DISTRIBUTION))


@attrs.frozen
class Release:
    version: str
    platform: str
    archive: str
    size: int
    sha256: str


def release_name(platform: str) -> str:
    return f"release-{platform}.json"


def this_platform() -> str:
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    return f"{sys.platform}-{machine}"


def dump(document: object) -> bytes:
    return (json.dumps({"format": FORMAT, **unstructure(document)}, indent=2) + "\n").encode()


def load(content: bytes, kind: type[T], name: str) -> T:
    try:
        fields = dict(json.loads(content))
    except (ValueError, TypeError) as error:
        raise OmdError(f"{name} is damaged: {error}") from None
    if fields.pop("format", None) != FORMAT:
        raise OmdError(f"{name} is in a format unknown here. Use that release's install.sh.")
    return structure(fields, kind, name)
