"""The paths that are kept from confined code."""

import os
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from omd_core import Home

START = (sys.executable, "-IS", os.path.join(os.path.dirname(__file__), "_start.py"))

# Definitions in these run without review, because they are the user's own.
AGENT_FOLDERS = (".agents", ".claude", ".claude.json", ".codex", ".copilot", ".cursor", ".gemini")
_CONFIG_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "DSH_AGENTS_HOME")


def user_home(environ: Mapping[str, str]) -> str:
    return _user_folders(environ.get("HOME", ""), environ.get("XDG_CACHE_HOME", ""))[0]


def user_cache(environ: Mapping[str, str]) -> str:
    return _user_folders(environ.get("HOME", ""), environ.get("XDG_CACHE_HOME", ""))[1]


@lru_cache  # Every tool call's policy asks several times.
def _user_folders(user: str, cache: str) -> tuple[str, str]:
    home = Home.from_environment({"HOME": user, "XDG_CACHE_HOME": cache})
    return str(home.user), str(home.user_cache)


def git_settings(environ: Mapping[str, str]) -> list[str]:
    """The files that Git reads for every repository. The first is in the user's home."""
    user = user_home(environ)
    folder = environ.get("XDG_CONFIG_HOME") or f"{user}/.config"
    named = (environ.get(f"GIT_CONFIG_{scope}") for scope in ("GLOBAL", "SYSTEM"))
    return [f"{user}/.gitconfig", f"{folder}/git/config", "/etc/gitconfig", *filter(None, named)]


def credentials(home: Home) -> list[str]:
    return [f"{home.root}/.credentials.yaml", f"{home.root}/.env"]


def hidden(home: Home, environ: Mapping[str, str]) -> list[str]:
    named = filter(None, environ.get("OMD_SANDBOX_HIDE", "").split(os.pathsep))
    chosen = [os.path.abspath(os.path.expanduser(path)) for path in named]
    return [*credentials(home), str(home.state), *chosen]


def settings_folders(home: Home, environ: Mapping[str, str]) -> list[str]:
    """Where OMD and the other agents keep the user's own definitions."""
    user = user_home(environ)
    return [
        str(home.root),
        *(f"{user}/{name}" for name in AGENT_FOLDERS),
        *(environ[name] for name in _CONFIG_VARIABLES if environ.get(name)),
    ]


def protected(home: Home, environ: Mapping[str, str]) -> list[str]:
    user = user_home(environ)
    # As the user spells it: a link on the way to the home must stay in place too.
    named_home = os.path.expanduser(environ.get("DSH_HOME", "").strip() or f"{user}/.dsh")
    config = settings_folders(home, environ)
    paths = [
        *config,
        *links_in([*config, str(home.state)]),
        named_home,
        str(Home.from_environment(environ).downloads),
        *map(str, python_paths()),
        *([site.getusersitepackages()] if site.ENABLE_USER_SITE else []),
        *(path for path in sys.argv[:1] if os.path.basename(path) == "omd"),
    ]
    return list(dict.fromkeys(map(os.path.abspath, paths)))


def python_paths() -> list[Path]:
    """What a child needs to read to start this Python and import what is installed in it."""
    # Not the prefix itself, which may be /usr with the project in /usr/src.
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    paths = [f"{prefix}/{part}" for prefix in (sys.prefix, sys.base_prefix) for part in parts]
    # Without -P, the first entry is only where Python happened to be started.
    started_in = (os.getcwd(), os.path.dirname(os.path.realpath(sys.argv[0])))
    paths += sys.path[1:] if sys.path[0] in started_in else sys.path
    # A script that was started in /tmp must not cost its children their private one.
    kept = (p for p in dict.fromkeys(paths) if os.path.realpath(p) != "/tmp")
    return [Path(p) for p in kept if os.path.isabs(p) and os.path.exists(p)]


def links_in(folders: list[str]) -> Iterator[str]:
    """Yield the links in these folders. Dotfile managers keep the real files elsewhere."""
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            yield from (entry.path for entry in entries if entry.is_symlink())
