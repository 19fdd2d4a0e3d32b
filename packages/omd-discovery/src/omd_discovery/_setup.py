"""Getting the model: in ``omd setup``, or behind a session. And what ``omd doctor`` says of it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from omd_console.records import Finding
from omd_core import App, OmdError, Session
from omd_sandbox import Detached, Unconfined, detach, trusted_environment

from ._model import Model, ModelFiles

_FAILURE = "last-failure.txt"


def set_up(app: App) -> str:
    files = ModelFiles.wanted(app)
    if files is None:
        return "off, so search ranks by words alone"
    if not _is_intact(files):
        if _offline(app):
            return "not fetched, as OMD_OFFLINE=1; search ranks by words alone"
        if _holds_half_of_another_model(files):
            raise OmdError(f"{files.folder} must hold both tokenizer.json and model.onnx.")
        if _start_download(app, files, progress=True).wait():
            raise OmdError(
                f"Could not fetch {files.pin.repository}: {_last_failure(files)} "
                "Set HF_ENDPOINT to a mirror, or discovery.model_folder to a copy."
            )
    return str(files.folder)


def fetch_unasked(app: App) -> None:
    """Start the download behind a conversation. It finishes even if the conversation does not."""
    files = None if _offline(app) else ModelFiles.wanted(app)
    if files is not None and not files.named and not files.present:
        _start_download(app, files, progress=False)


def _start_download(app: App, files: ModelFiles, *, progress: bool) -> Detached:
    files.folder.mkdir(parents=True, exist_ok=True)
    with open(files.folder / _FAILURE, "wb") as failure:
        return detach(
            [sys.executable, "-I", "-m", "omd_discovery._download", files.name, files.folder],
            Unconfined.DOWNLOAD,
            env={**trusted_environment(app), "HF_HUB_DISABLE_TELEMETRY": "1"},
            cwd=files.folder,
            stdout=failure,
            stderr=None if progress else subprocess.DEVNULL,
            start_new_session=not progress,
        )


def _offline(app: App) -> bool:
    return app.environ.get("OMD_OFFLINE") == "1"


def _is_intact(files: ModelFiles) -> bool:
    with suppress(OmdError, FileNotFoundError):
        return bool(files.verify())
    return False


def _holds_half_of_another_model(files: ModelFiles) -> bool:
    """Whether a download would overwrite, or pair up with, a file that the user put there."""
    started_by_us = (files.folder / _FAILURE).exists()
    has_a_part = files.weights.exists() or files.tokenizer.exists()
    return files.named and has_a_part and not started_by_us


def _last_failure(files: ModelFiles) -> str:
    with suppress(OSError):
        return (files.folder / _FAILURE).read_text("utf-8", "replace").strip()
    return ""


def check(session: Session) -> Iterator[Finding]:
    files, model = ModelFiles.wanted(session.app), session.app.shared(Model)
    fetch = "Run `omd setup search-model`."
    if files is None:
        yield Finding("ok", "Search is lexical (words alone), as discovery.model asks")
    elif model.load():
        yield Finding("ok", f"Search ranks by meaning and words ({files.folder})")
    elif model.problem:
        remedy = f"Replace the files in {files.folder}." if files.named else fetch
        yield Finding("broken", f"{model.problem} Search is lexical (words alone).", remedy)
    else:
        text = f"Search is lexical (words alone): there is no model in {files.folder}"
        if failure := _last_failure(files):
            text += f". The last download failed: {failure}"
        yield Finding("note", text, fetch)
