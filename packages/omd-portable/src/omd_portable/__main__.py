"""Builds a portable release for the platform that this runs on."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.version import Version

from omd_core import OmdError

from ._build.assemble import assemble
from ._build.seal import read_key, seal


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m omd_portable", description=__doc__)
    add = parser.add_argument
    add("requirements", nargs="+", metavar="WHEEL", help="what to install")
    add("--python", type=Path, required=True, help="a relocatable CPython's folder, with pip")
    add("--node", type=Path, required=True, help="Node's folder, with npm")
    add("--key", type=Path, required=True, help="the publisher's Ed25519 key, as PEM")
    add("--version", type=Version, required=True)
    add("--constraint", help="a file of exact versions for pip")
    add("--location", default="", help="the URL at which the release will be")
    add("--level", type=int, choices=range(10), default=6, help="gzip's level; 1 is quick")
    add("--out", type=Path, default=Path("dist/portable"))
    args = parser.parse_args()
    key = read_key(args.key)
    pins = ["--constraint", args.constraint] if args.constraint else []
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree").resolve()
        assemble(tree, args.python.resolve(), args.node.resolve(), [*pins, *args.requirements])
        version = str(args.version)
        print(seal(tree, args.out, version, key, location=args.location, level=args.level))


if __name__ == "__main__":
    try:
        main()
    except (OmdError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The build failed: {error}")
