"""Every check. ``./check`` makes the environment and runs the default sessions in it."""

import os
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "imports", "tests"]
nox.options.default_venv_backend = "none"

PACKAGES = sorted(path.parent for path in Path("packages").glob("*/pyproject.toml"))
MODULES = [package.name.replace("-", "_") for package in PACKAGES]
# Each layer may import the ones below it. Capabilities share one layer and cannot see each other.
ABOVE_CAPABILITIES = ["omd_demo", "omd_testing"]
BELOW_CAPABILITIES = ["omd_node", "omd_sandbox", "omd_core"]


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
    """No capability imports another, and nobody imports another package's private modules."""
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
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
        config.write("\n".join(sections))
        config.flush()
        session.run("lint-imports", "--no-cache", "--config", config.name, silent=True)


def _section(title: str, **options: str | list[str]) -> str:
    values = {k: v if isinstance(v, str) else "\n    ".join(["", *v]) for k, v in options.items()}
    return "\n".join([f"[{title}]", *(f"{key} = {value}" for key, value in values.items()), ""])


@nox.session
def tests(session: nox.Session) -> None:
    """Every test, the real harness and Chromium included."""
    session.run("pytest", "-q", *(session.posargs or ["-n", "auto", "--dist", "worksteal"]))


@nox.session
def wheels(session: nox.Session) -> None:
    """Build every wheel into dist/, or into the folder given."""
    from hatchling.builders.wheel import WheelBuilder

    folder = Path(session.posargs[0] if session.posargs else "dist").resolve()
    os.environ["OMD_RELEASE"] = "1"
    for project in (*PACKAGES, Path()):
        builder = WheelBuilder(str(project.resolve()))
        session.log(*builder.build(directory=str(folder), versions=["standard"]))


@nox.session
def reference(session: nox.Session) -> None:
    """Regenerate the hook, command and settings references."""
    session.run("python", "scripts/reference.py")


@nox.session
def pins(session: nox.Session) -> None:
    """Write the versions in this environment to requirements/pins.txt."""
    frozen = session.run("uv", "pip", "freeze", "-q", "--exclude-editable", silent=True)
    path = Path("requirements/pins.txt")
    lines = [
        line for line in str(frozen).splitlines() if not line.startswith(("pip=", "setuptools="))
    ]
    path.write_text("\n".join([path.read_text().splitlines()[0], *lines, ""]))
