"""Promotion: once its evals pass, write a plugin out as a package. Nothing is published."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

from omd_console.terminal import TerminalHost
from omd_contracts.evaluation import GateDecision, ask_gates
from omd_contracts.evidence import AssetPromoted, changes_by, record_change
from omd_core import (
    Block,
    Job,
    OmdError,
    Proposal,
    ProposalHandler,
    Recovered,
    Review,
    Session,
    Stale,
    find_secrets,
    write_atomically,
)

from ._packet import packet
from ._shelf import Slot


def prepare_promote(session: Session, slot: Slot) -> Proposal:
    plugin = slot.approved()
    if plugin.digest not in slot.history:
        raise OmdError(f"{slot.name} has never been loaded here.")
    decisions = _open_gates(session, slot.ref, plugin.digest)
    number = slot.history[plugin.digest]["revision"]
    payload = {
        "scope": slot.scope,
        "name": slot.name,
        "digest": plugin.digest,
        "folder": f"{slot.name}-{number}-{plugin.digest[:12]}",
        "reasons": [decision.reason for decision in decisions],
        "files": packet(slot, plugin, decisions),
    }
    if (folder := session.app.home.root / "promotions" / str(payload["folder"])).exists():
        raise OmdError(f"This revision already has a packet: {folder}")
    return session.app.proposals.prepare(session, "plugin-promote", payload)


def _open_gates(session: Session, ref: str, digest: str) -> list[GateDecision]:
    decisions = ask_gates(session, digest)
    if shut := [decision.reason for decision in decisions if not decision.open]:
        raise Stale(f"Promotion of {ref} is refused. {' '.join(shut)}")
    return decisions


def _folder(job: Job) -> Path:
    return job.app.home.root / "promotions" / str(job.payload["folder"])


def _draft(job: Job) -> Path:
    return _folder(job).with_name(f".{job.id}.omd-tmp")


class PromoteHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        files = job.payload["files"]
        effects = (
            f"Write a package and its evidence to {_folder(job)}",
            "Nothing is published or installed, and the catalog stays as it is.",
            *(f"Evidence: {reason}" for reason in job.payload["reasons"]),
            f"Plugin digest: {job.payload['digest']}",
        )
        warnings = (
            "Whoever installs the package runs it in-process, outside the sandbox.",
            *(f"{name}: {found}" for name, text in files.items() for found in find_secrets(text)),
        )
        blocks = tuple(Block(name, text, Path(name).suffix[1:]) for name, text in files.items())
        return Review(f"Promote the plugin {job.payload['name']}", effects, warnings, blocks)

    def target(self, job: Job) -> str:
        return Slot.of(job).ref

    def check(self, job: Job) -> None:
        try:
            current = Slot.of(job).approved().digest
        except OmdError as error:
            raise Stale(str(error)) from None
        if current != job.payload["digest"]:
            raise Stale("The plugin was revised since the review.")
        if _folder(job).exists():
            raise Stale(f"{_folder(job)} exists already.")
        if job.session is not None:
            _open_gates(job.session, self.target(job), current)
        else:
            with closing(job.app.open_session(TerminalHost(), job.workspace.folder)) as session:
                _open_gates(session, self.target(job), current)

    def commit(self, job: Job) -> dict[str, Any]:
        try:
            for name, text in job.payload["files"].items():
                write_atomically(_draft(job) / name, text)
            _draft(job).rename(_folder(job))
        finally:
            shutil.rmtree(_draft(job), ignore_errors=True)
        self._record(job)
        notes = [f"The packet is in {_folder(job)}"]
        return {"ref": self.target(job), "path": _folder(job), "notes": notes}

    def undo(self, job: Job) -> None:
        folder = _folder(job)
        held = {
            str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()
        }
        if held != {name: text.encode() for name, text in job.payload["files"].items()}:
            raise Stale(f"{folder} has changed since, and undoing would lose that change.")
        shutil.rmtree(folder.rename(_draft(job)))

    def recover(self, job: Job) -> Recovered:
        shutil.rmtree(_draft(job), ignore_errors=True)
        if not _folder(job).exists():
            return "old"
        self._record(job)
        return "new"

    def _record(self, job: Job) -> None:
        if not changes_by(job):
            asset = Slot.of(job).asset(job.payload["digest"])
            record_change(job, AssetPromoted(asset=asset, path=str(_folder(job))))
