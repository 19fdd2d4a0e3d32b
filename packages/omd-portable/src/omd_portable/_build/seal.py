"""Turns an assembled folder into a release: archive, signed description and ``install.sh``."""

import base64
import json
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from packaging.version import Version

from omd_contracts.files import file_digest
from omd_core import OmdError

from .._formats import TOP_FOLDER, Distribution, Release, dump, load, release_name, this_platform
from .._layout import DISTRIBUTION
from .._manifest import write_manifest
from .sbom import bill_of_materials

HEALTH = (("setup",), ("dsh", "--version"))
_HERE = Path(__file__).parent


def read_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise OmdError(f"{path} is not a key made by: openssl genpkey -algorithm ed25519")
    return key


def seal(
    tree: Path,
    out: Path,
    version: str,
    key: Ed25519PrivateKey,
    *,
    location: str = "",
    level: int = 6,
    health: tuple[tuple[str, ...], ...] = HEALTH,
) -> Path:
    """Returns the archive. ``location`` is where ``install.sh`` looks unless told otherwise."""
    public = base64.b64encode(key.public_key().public_bytes_raw()).decode()
    about = Distribution(str(Version(version)), this_platform(), public, health)
    _complete(tree, about)
    out.mkdir(parents=True, exist_ok=True)
    archive = out / f"{TOP_FOLDER}-{about.version}-{about.platform}.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=level) as tar:
        tar.add(tree, TOP_FOLDER, filter=_anonymous)
    publish(archive, about.version, key, location)
    return archive


def publish(archive: Path, version: str, key: Ed25519PrivateKey, location: str = "") -> None:
    """Sign the archive. ``install.sh`` covers every platform whose release is in its folder."""
    out, platform = archive.parent, this_platform()
    size, sha256 = archive.stat().st_size, file_digest(archive)
    content = dump(Release(version, platform, archive.name, size, sha256))
    (out / release_name(platform)).write_bytes(content)
    (out / f"{release_name(platform)}.sig").write_bytes(key.sign(content))
    releases = (load(p.read_bytes(), Release, p.name) for p in sorted(out.glob(release_name("*"))))
    cases = [
        f"    {each.platform}) archive={shlex.quote(each.archive)} sha256={each.sha256} ;;"
        for each in releases
    ]
    script = (_HERE / "install.sh").read_text("utf-8").replace("@ARCHIVES@", "\n".join(cases))
    (out / "install.sh").write_text(script.replace("@LOCATION@", shlex.quote(location)), "utf-8")


def _complete(tree: Path, about: Distribution) -> None:
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    said = subprocess.check_output([tree / "python/bin/python3", "-IB", "-c", ask], text=True)
    site = Path(said.strip())
    (site / "omd-portable.pth").write_text("import omd_portable._site\n", "utf-8")
    for folder in ("bin", "downloads"):
        (tree / folder).mkdir(exist_ok=True)
    shutil.copyfile(_HERE / "omd.sh", tree / "bin/omd")
    (tree / "bin/omd").chmod(0o755)
    (tree / DISTRIBUTION).write_bytes(dump(about))
    sbom = bill_of_materials(tree, site, about.version)
    (tree / "sbom.cdx.json").write_text(json.dumps(sbom, indent=1), "utf-8")
    write_manifest(tree)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    mtime = int(member.mtime)  # A fraction would cost each file an extra header.
    return member.replace(uid=0, gid=0, uname="", gname="", mode=mode, mtime=mtime, deep=False)
