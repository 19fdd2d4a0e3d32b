"""One confined harness, spoken to in JSON lines on its standard streams."""

import json
import queue
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

import omd_sandbox
from omd_core import App, Home, OmdError
from omd_core.contracts.evaluation import Transcript

from .residue import Pristine

_BOOT_SECONDS = 180
_GRACE_SECONDS = 30
_CREDENTIALS = (".credentials.yaml", ".env")
_OFF = ("headless-startup", "headless-runner", "session-title-llm", "session-projection-cache")
_REPLY = b"omd-trial "


class Runtime:
    """The whole process is confined, so the file tools and OMD's own are too.

    Inside that, the harness confines its shell as usual. Where sandboxes do not nest, the agent
    may write the whole folder instead, so the runtime serves a single trial.
    """

    def __init__(
        self,
        app: App,
        environ: Mapping[str, str],
        folder: Path,
        hide: Sequence[Path],
        read: Sequence[Path],
    ) -> None:
        home, start, temp = Home.from_environment(environ), folder / "start", folder / "tmp"
        start.mkdir()
        # Only bubblewrap can give it a /tmp that no other trial sees.
        own_mounts = omd_sandbox.backend(app.environ) == "bubblewrap"
        self._temp_folders = ["/tmp", "/dev/shm"] if own_mounts else [str(temp)]
        if not own_mounts:
            temp.mkdir()
        for name in _CREDENTIALS:
            with suppress(FileNotFoundError):
                shutil.copy(app.home.root / name, home.root / name)
        inner = app.shared(_inner_backend)
        self._nested = inner is not None
        confinement = {"DSH_PERMISSION_MODE": "workspace-write", "OMD_SANDBOX": inner or ""}
        if inner is None:
            confinement = {"DSH_PERMISSION_MODE": "danger-full-access"}
        base = omd_sandbox.base_policy(app)
        policy = attrs.evolve(
            base,
            read=["/", *read, *omd_sandbox.python_paths()],
            write=[folder],
            hide=[*base.hide, app.home.root, *hide],
            protect=(),
            temp=own_mounts,
        )
        self._log, self._spent = folder / "harness.log", False
        with open(self._log, "ab") as log:
            self._process = omd_sandbox.spawn(
                [sys.executable, "-P", "-m", "omd_core", "headless", "--patch", _patch(folder)],
                policy,
                env={**environ, **confinement, "TMPDIR": str(temp)},
                cwd=start,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._replies: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        if self._reply(_BOOT_SECONDS) is None:
            raise OmdError(f"The harness did not start. {self._last_words()}")
        self._pristine = Pristine(folder, home, None if own_mounts else temp)

    @property
    def alive(self) -> bool:
        return not self._spent and self._process.poll() is None

    def run(
        self, prompt: str, workspace: Path, *, seconds: float, steps: int, tokens: int
    ) -> Transcript:
        assert self._process.stdin
        self._pristine.restore(workspace)
        limits = {"seconds": seconds, "steps": steps, "tokens": tokens}
        # The temp folders may exist only in its sandbox, so the harness empties them itself.
        order = {"prompt": prompt, "cwd": str(workspace), "private": self._temp_folders, **limits}
        with suppress(OSError):
            self._process.stdin.write(f"{json.dumps(order)}\n".encode())
            self._process.stdin.flush()
        reply = self._reply(seconds + _GRACE_SECONDS)
        if reply is None:
            return Transcript("error", error=f"The harness stopped. {self._last_words()}")
        if reply.pop("unsettled", False) or not self._nested:
            self.close()
        return Transcript(**reply)

    def close(self) -> None:
        self._spent = True
        self._process.stop(grace=0)
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as lines:
                for line in lines:
                    if line.startswith(_REPLY):
                        self._replies.put(json.loads(line.removeprefix(_REPLY)))
        finally:
            self._replies.put(None)

    def _reply(self, seconds: float) -> dict[str, Any] | None:
        with suppress(queue.Empty):
            if (reply := self._replies.get(timeout=seconds)) is not None:
                return reply
        self.close()
        return None

    def _last_words(self) -> str:
        return self._log.read_bytes()[-1500:].decode(errors="replace").strip()


def _inner_backend(app: App) -> str | None:
    """The sandbox that works inside this machine's best. Namespaces often do not nest."""
    read = [Path("/"), *omd_sandbox.python_paths()]
    outer = attrs.evolve(omd_sandbox.base_policy(app), read=read, protect=(), hide=(), temp=True)
    for name in ("bubblewrap", "landlock"):
        with suppress(omd_sandbox.SandboxError):
            argv = omd_sandbox.confine(["/bin/sh", "-c", ":"], attrs.evolve(outer, backend=name))
            if not omd_sandbox.run(argv, outer, env={}, cwd="/", timeout=60).returncode:
                return name
    return None


def _patch(folder: Path) -> Path:
    script = shutil.copy(Path(__file__).with_name("trials.mjs"), folder)
    rows = [
        *({"id": row, "disabled": True} for row in _OFF),
        {"insert": [{"id": "omd-trials", "name": f"./{Path(script).name}"}]},
    ]
    patch = folder / "trials.patch.yml"
    patch.write_text(json.dumps(rows), "utf-8")
    return patch
