"""Reads a release from its location. Each file's signature or digest is checked first."""

import base64
import tarfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from omd_contracts.files import file_digest
from omd_core import OmdError

from ._formats import TOP_FOLDER, Distribution, Release, load, release_name

MAX_DOCUMENT_BYTES = 64 << 10
_SILENT_SECONDS = 60


def read_release(location: str, installed: Distribution) -> Release:
    name = release_name(installed.platform)
    content, signature = (
        b"".join(_read(location, each, MAX_DOCUMENT_BYTES)) for each in (name, f"{name}.sig")
    )
    try:
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(installed.key))
        key.verify(signature, content)
    except InvalidSignature:
        raise OmdError(
            f"The signature of {name} at {location} is not from this installation's publisher."
        ) from None
    release = load(content, Release, name)
    if release.platform != installed.platform:
        raise OmdError(f"{name} at {location} describes a release for {release.platform}.")
    return release


def fetch(location: str, release: Release, folder: Path) -> Path:
    """Download and unpack into ``folder``, and return the version's own folder."""
    archive = folder / "archive"
    with open(archive, "wb") as file:
        file.writelines(_read(location, release.archive, release.size))
    if (size := archive.stat().st_size) != release.size:
        raise OmdError(f"The download was cut short: {size} of {release.size} bytes.")
    if file_digest(archive) != release.sha256:
        raise OmdError(f"{release.archive} does not match its signed digest.")
    unpacked = folder / TOP_FOLDER
    try:
        with tarfile.open(archive, "r:gz", errorlevel=2) as tar:
            tar.extractall(unpacked, filter=_inside_top_folder)
    except tarfile.TarError as error:
        raise OmdError(f"{release.archive} cannot be unpacked safely: {error}.") from None
    archive.unlink()
    found = Distribution.of(unpacked)
    if (found.version, found.platform) != (release.version, release.platform):
        raise OmdError(f"{release.archive} holds {found.version} for {found.platform}.")
    return unpacked


def _inside_top_folder(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo:
    top, _, name = member.name.partition("/")
    if top != TOP_FOLDER or member.islnk():
        raise tarfile.FilterError(f"{member.name!r} is outside {TOP_FOLDER}/ or is a hard link")
    return tarfile.data_filter(member.replace(name=name or ".", deep=False), destination)


def _read(location: str, name: str, limit: int) -> Iterator[bytes]:
    base = location if "://" in location else Path(location).expanduser().absolute().as_uri()
    url, size = f"{base.rstrip('/')}/{quote(name)}", 0
    try:
        with urlopen(url, timeout=_SILENT_SECONDS) as response:
            while chunk := response.read(1 << 20):
                if (size := size + len(chunk)) > limit:
                    raise OmdError(f"{url} is larger than the {limit} bytes expected.")
                yield chunk
    except (OSError, HTTPException, ValueError) as error:
        raise OmdError(f"Could not read {url}: {error}.") from None
