"""Every check. ``./check`` makes the environment and runs the default sessions in it."""

import os
import sys
import tempfile
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from unittest.mock import patch

import nox

sys.path.insert(0, str(Path(__file__).with_name("scripts")))
import components

nox.options.sessions = ["lint", "types", "imports", "alone", "tests"]
nox.options.default_venv_backend = "none"
nox.options.error_on_missing_interpreters = True

PACKAGES = sorted(path.parent for path in Path("packages").glob("*/pyproject.toml"))
MODULES = [package.name.replace("-", "_") for package in PACKAGES]
NAMES = [package.name for package in PACKAGES]
PYTHONS = ["3.11", "3.12", "3.13"]
PINS = "requirements/pins.txt"
PARALLEL = ["-n", "auto", "--dist", "worksteal"]
HARNESS = "deepseek-harness-runtime-bin"
CONTRACT_TESTS = [
    f"tests/e2e/test_{name}.py"
    for name in (
        *("launch", "approval", "confinement", "audit", "doors", "choices", "daily"),
        *("interop", "nushell", "login", "fetch", "eval"),
    )
]
# Each layer may import the ones below it. Capabilities share one layer and cannot see each other.
ABOVE_CAPABILITIES = ["omd_demo", "omd_testing"]
BELOW_CAPABILITIES = ["omd_node", "omd_sandbox", "omd_console", "omd_contracts", "omd_core"]


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff, on all code."""
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy, on source."""
    session.run("mypy", *(str(package / "src") for package in PACKAGES))


@nox.session
def imports(session: nox.Session) -> None:
    """No capability imports another, nobody another's private modules, and there is no circle."""
    capabilities = [m for m in MODULES if m not in ABOVE_CAPABILITIES + BELOW_CAPABILITIES]
    above, below = (
        [m for m in side if m in MODULES] for side in (ABOVE_CAPABILITIES, BELOW_CAPABILITIES)
    )
    layers = [*above, " | ".join(capabilities), *below]
    sections = [
        _section("importlinter", root_packages=MODULES),
        _section("importlinter:contract:layers", name="Layers", type="layers", layers=layers),
    ]
    for package, module in zip(PACKAGES, MODULES, strict=True):
        found = (package / "src" / module).glob("_[a-z]*")
        if private := sorted({f"{module}.{path.stem}" for path in found}):
            sections.append(
                _section(
                    f"importlinter:contract:{module}",
                    name=f"Only {module} imports its private modules",
                    type="protected",
                    protected_modules=private,
                    allowed_importers=[module],
                )
            )
    _lint_imports(session, sections)
    # A record may name the session that holds it, so imports for type checkers are left out here.
    circles = {"name": "No circles", "type": "acyclic_siblings", "ancestors": MODULES}
    top = _section("importlinter", root_packages=MODULES, exclude_type_checking_imports="True")
    _lint_imports(session, [top, _section("importlinter:contract:circles", **circles)])


def _lint_imports(session: nox.Session, sections: list[str]) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
        config.write("\n".join(sections))
        config.flush()
        session.run("lint-imports", "--no-cache", "--config", config.name, silent=True)


def _section(title: str, **options: str | list[str]) -> str:
    values = {k: v if isinstance(v, str) else "\n    ".join(["", *v]) for k, v in options.items()}
    return "\n".join([f"[{title}]", *(f"{key} = {value}" for key, value in values.items()), ""])


@nox.session
def tests(session: nox.Session) -> None:
    """The tests, the real harness and Chromium included, but for those in tests/slow.txt."""
    session.run("pytest", "-q", *(session.posargs or [*PARALLEL, "-m", "not slow"]))


@nox.session(tags=["matrix"])
def slow(session: nox.Session) -> None:
    """The tests in tests/slow.txt."""
    session.run("pytest", "-q", *PARALLEL, "-m", "slow")


@nox.session
def wheels(session: nox.Session) -> None:
    """Build every wheel into dist/. Takes another folder, then the packages to build."""
    folder, *names = session.posargs or ["dist"]
    _build(Path(folder), [Path("packages", name) for name in names] or [*PACKAGES, Path()])


def _build(folder: Path, projects: Iterable[Path]) -> Path:
    from hatchling.builders.wheel import WheelBuilder

    # For this build only: a later install from Git must still refer to our packages by path.
    with patch.dict(os.environ, OMD_RELEASE="1"):
        for project in projects:
            builder = WheelBuilder(str(project.resolve()))
            list(builder.build(directory=str(folder.resolve()), versions=["standard"]))
    return folder


@cache
def _fresh_wheels() -> Path:
    return _build(Path(".nox/wheels"), PACKAGES)


def _wheels_for(names: Iterable[str]) -> list[str]:
    return [
        str(components.wheel(name, _fresh_wheels()))
        for name in components.closure([*names, "omd-console"])
    ]


@nox.session(venv_backend="uv", tags=["matrix"])
@nox.parametrize("package", NAMES, ids=NAMES)
def alone(session: nox.Session, package: str) -> None:
    """One wheel with only what it declares: its modules import and its plugin loads."""
    session.install("-c", PINS, *_wheels_for([package]))
    session.run("python", "-I", "scripts/check_installed.py", package)


@nox.session(venv_backend="uv", python=PYTHONS, tags=["matrix"])
def full(session: nox.Session) -> None:
    """Every wheel together, on each supported Python."""
    session.install("--compile-bytecode", "-c", PINS, *_wheels_for(NAMES), *_test_tools())
    _test_installed(session)


@nox.session(venv_backend="uv", python=PYTHONS[0], tags=["matrix"])
def lowest(session: nox.Session) -> None:
    """Every wheel together, each direct dependency at the lowest version that all allow."""
    declared = {line for name in NAMES for line in components.project(name)["dependencies"]}
    outside = sorted(line for line in declared if not line.startswith("omd-"))
    session.install(*_test_tools())
    oldest = ("--upgrade", "--resolution", "lowest-direct", "--compile-bytecode")
    session.install(*oldest, *_wheels_for(NAMES), *outside)
    _test_installed(session)


def _test_tools() -> list[str]:
    return [f"-r{path}" for path in sorted(Path("requirements/dev").glob("*.txt"))]


def _test_installed(session: nox.Session) -> None:
    session.run("python", "-I", "scripts/check_installed.py", *NAMES)
    # Of the slow tests through the harness, only those of the bridge; ./check runs the rest.
    folders = [
        str(path) for path in Path("tests").iterdir() if path.is_dir() and path.name != "e2e"
    ]
    chosen = [*PARALLEL, "-m", "not install and not slow", *sorted(folders), CONTRACT_TESTS[0]]
    session.run("pytest", "-q", *(session.posargs or chosen))


@nox.session(venv_backend="uv")
def canary(session: nox.Session) -> None:
    """The harness contract tests against the given dsh version, or the newest."""
    session.install("-c", PINS, *_wheels_for(NAMES), *_test_tools())
    wanted = f"{HARNESS}=={session.posargs[0]}" if session.posargs else HARNESS
    session.install("--upgrade", "--prerelease", "allow", "--no-deps", wanted)
    session.run("pytest", "-q", *PARALLEL, *CONTRACT_TESTS)


@nox.session
def portable(session: nox.Session) -> None:
    """Build the portable release into dist/portable. Takes --python, --node and --key."""
    version = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]["version"]
    _build_portable(session, "--version", version, *session.posargs)


def _build_portable(session: nox.Session, *options: str) -> None:
    builder = ("python", "-m", "omd_portable", "--constraint", PINS)
    session.run(*builder, *options, *_wheels_for(NAMES))


@nox.session
def portable_test(session: nox.Session) -> None:
    """The demo, updates and faults on real archives. Takes CPython's and Node's folders."""
    if len(session.posargs) < 2:
        session.error("Give the folders of CPython and Node, then any arguments for pytest.")
    python, node, *rest = session.posargs
    folder = Path(".nox/portable").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    key = str(folder / "key.pem")
    session.run("openssl", "genpkey", "-algorithm", "ed25519", "-out", key, external=True)
    given = ("--python", python, "--node", node, "--key", key, "--out", str(folder / "old"))
    _build_portable(session, *given, "--version", "1.9", "--level", "1")
    options = ("--timeout=3600", f"--basetemp={folder}/tests", "-opython_files=test_* real_*")
    env = {"OMD_PORTABLE_REAL": str(folder)}
    session.run("pytest", "-q", *options, "tests/portable", *rest, env=env)


@nox.session
def workflows(session: nox.Session) -> None:
    """Check the workflows with actionlint, which must be on PATH."""
    files = [*Path(".github/workflows").glob("*.yml"), *Path("docs/examples").glob("*.yml")]
    session.run("actionlint", *map(str, files), external=True)


@nox.session
def reference(session: nox.Session) -> None:
    """Regenerate the hook, command and settings references."""
    session.run("python", "scripts/reference.py")


@nox.session
def pins(session: nox.Session) -> None:
    """Write the versions in this environment to requirements/pins.txt."""
    frozen = session.run("uv", "pip", "freeze", "-q", "--exclude-editable", silent=True)
    path = Path(PINS)
    lines = [
        line for line in str(frozen).splitlines() if not line.startswith(("pip=", "setuptools="))
    ]
    path.write_text("\n".join([path.read_text().splitlines()[0], *lines, ""]))
