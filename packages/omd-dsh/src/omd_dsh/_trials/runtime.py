"""One confined harness, spoken to in JSON lines on its standard streams."""

import json
import queue
import re
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

import omd_sandbox
from omd_contracts.evaluation import Transcript
from omd_core import App, Home, OmdError
from omd_sandbox.replies import Replies, Tail

from .referee import Referee
from .residue import Pristine
from .state import MODEL_PATCH

_BOOT_SECONDS = 180
_SETTLE_SECONDS = 10
# After this long without a trial, whoever started the harness has forgotten it.
_IDLE_SECONDS = 1800
_CREDENTIALS = (".credentials.yaml", ".env")
_OFF = ("headless-startup", "headless-runner", "session-title-llm", "session-projection-cache")
# The trial's PYTHONPATH is for its commands: OMD's own Python must import nothing from there.
_START = """\
import os, runpy
os.environ.pop("PYTHONPATH")
if named := os.environ.pop("TRIAL_PYTHONPATH"):
    os.environ["PYTHONPATH"] = named
runpy.run_module("omd_core", run_name="__main__")
"""
_REPLY = b"omd-trial "
_ENDED = {"event": "ended"}
_SPILL = re.compile(r"/dsh-(spill|subprocess|shell)-\w{6}")


class Runtime:
    """A harness that runs trials. Its whole process is confined, file tools and OMD's included.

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
            hide=[*(path for path in base.hide if Path(path) not in read), app.home.root, *hide],
            protect=(),
            temp=own_mounts,
            # Bubblewrap cannot start under a broker, and brings one for each command.
            sockets=None if inner == "bubblewrap" else base.sockets,
        )
        self._spent, self._environ, self._replies = False, environ, Replies()
        self._idle = threading.Timer(_IDLE_SECONDS, self.close)
        search_paths = {
            "PYTHONPATH": omd_sandbox.own_environment(app)["PYTHONPATH"],
            "TRIAL_PYTHONPATH": environ.get("PYTHONPATH", ""),
        }
        patch = _patch(folder, home)
        self._process = omd_sandbox.spawn(
            [sys.executable, "-P", "-c", _START, "headless", "--patch", patch],
            policy,
            env={**environ, **confinement, **search_paths, "TMPDIR": str(temp)},
            cwd=start,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        assert self._process.stderr
        self._log = Tail(self._process.stderr)
        self._events: queue.SimpleQueue[tuple[dict[str, Any], float]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._boot_temp = self._list_temp("did not start")
        self._pristine = Pristine(folder, home, None if own_mounts else temp)

    @property
    def alive(self) -> bool:
        return not self._spent and self._process.poll() is None

    def run(
        self, prompt: str, workspace: Path, *, seconds: float, steps: int, tokens: int
    ) -> Transcript:
        self._idle.cancel()
        self._pristine.restore([workspace, omd_sandbox.project_cache(self._environ, workspace)])
        self._events = queue.SimpleQueue()
        self._empty_temp()
        session = f"trial-{uuid.uuid4()}"
        referee = Referee(
            session, workspace, time.monotonic(), seconds=seconds, steps=steps, tokens=tokens
        )
        self._order("run", session=session, cwd=str(workspace), prompt=prompt)
        if not self._follow(referee) or not self._nested:
            self.close()
        else:
            self._idle = threading.Timer(_IDLE_SECONDS, self.close)
            self._idle.daemon = True
            self._idle.start()
        return referee.transcript()

    def _follow(self, referee: Referee) -> bool:
        """Answer the harness until the session has closed. False if it may still be at work."""
        settled_by = None
        while True:
            if referee.is_over and settled_by is None:
                settled_by = time.monotonic() + _SETTLE_SECONDS
                self._order("stop")
            try:
                left = (settled_by or referee.deadline) - time.monotonic()
                event, moment = self._events.get(timeout=max(left, 0))
            except queue.Empty:
                if settled_by:
                    return False
                referee.advance(time.monotonic())
                continue
            if event is _ENDED:
                referee.fail(f"The harness stopped. {self._log.text()[-1500:]}")
                return False
            referee.see(event, moment)
            if event["event"] == "step":
                self._order("step", allowed=referee.allows_a_step())
            elif event["event"] == "closed":
                return not event["agents"]

    def _empty_temp(self) -> None:
        """Have the harness empty its temp folders, which may exist only inside its sandbox."""
        # It makes its spill folders once, and expects them to stay.
        left = [
            path
            for path, is_folder in self._list_temp("stopped").items()
            if path not in self._boot_temp
            and not (is_folder and _SPILL.fullmatch(path.removeprefix(self._temp_folders[0])))
        ]
        self._order("remove", paths=left)

    def _list_temp(self, failure: str) -> dict[str, bool]:
        """The harness answers once it has booted."""
        try:
            number, reply = self._replies.expect()
            self._order("list", id=number, folders=self._temp_folders)
            return dict(reply.result(_BOOT_SECONDS)["entries"])
        except (EOFError, TimeoutError):
            self.close()
            raise OmdError(f"The harness {failure}. {self._log.text()[-1500:]}") from None

    def _order(self, order: str, **details: object) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # The listener reports that it has ended.
            self._process.stdin.write(f"{json.dumps({'order': order, **details})}\n".encode())
            self._process.stdin.flush()

    def close(self) -> None:
        self._spent = True
        self._idle.cancel()
        self._process.stop(grace=0)
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as lines:
                for line in (line for line in lines if line.startswith(_REPLY)):
                    if "id" in (message := json.loads(line.removeprefix(_REPLY))):
                        self._replies.deliver(message["id"], message)
                    else:
                        self._events.put((message, time.monotonic()))
        finally:
            self._replies.end(EOFError())
            self._events.put((_ENDED, time.monotonic()))


def _inner_backend(app: App) -> str | None:
    """The backend that works inside this machine's sandbox, if any. Namespaces may not nest."""
    read = [Path("/"), *omd_sandbox.python_paths()]
    outer = omd_sandbox.Policy(read=read, temp=True, backend=omd_sandbox.base_policy(app).backend)
    for name in ("bubblewrap", "landlock"):
        with suppress(omd_sandbox.SandboxError):
            argv = omd_sandbox.confine(["/bin/sh", "-c", ":"], attrs.evolve(outer, backend=name))
            if not omd_sandbox.run(argv, outer, env={}, cwd="/", timeout=60).returncode:
                return name
    return None


def _patch(folder: Path, home: Home) -> Path:
    shutil.copy(Path(__file__).with_name("trials.mjs"), folder)
    rows = [
        *({"id": row, "disabled": True} for row in _OFF),
        {"insert": [{"id": "omd-trials", "name": "./trials.mjs"}]},
    ]
    with suppress(FileNotFoundError):
        rows += json.loads((home.root / MODEL_PATCH).read_bytes())
    patch = folder / "trials.patch.yml"
    patch.write_text(json.dumps(rows), "utf-8")
    return patch
