"""Forged and curated plugins in the panel's library."""

from collections.abc import Iterator
from typing import Any

from omd_contracts.panel import Action, Badge, Detail, Message, Row, Words
from omd_core import Block, Call, Proposal, Session

from . import _listing, _prepare
from ._curated import mounts
from ._curated.catalog import entries
from ._forge import is_unloaded
from ._settings import Entry
from ._shelf import Slot

_LOAD, _UNLOAD = Words("Load", "加载"), Words("Unload", "卸载")
_LOADED, _ASKS = Badge(Words("loaded", "已加载"), "good"), Badge(Words("asks first", "需先询问"))


def rows(session: Session) -> Iterator[Row]:
    for found in {found["ref"]: found for found in reversed(_listing.rows(session))}.values():
        yield _row(session, found)
    for name, entry in entries(session.app).items():
        yield _curated(session, name, entry)


def _row(session: Session, found: dict[str, Any]) -> Row:
    ref, slot = found["ref"], Slot(session.app, found["scope"], found["name"], session.workspace)
    if "problem" in found:
        return Row(
            ref,
            slot.name,
            Message(found["problem"]),
            [Badge(Words("cannot load", "无法加载"), "bad")],
        )
    unloaded, loaded = is_unloaded(slot, found["digest"]), found["state"] != "stored"
    load = Action("load", _LOAD, lambda _: _prepare.prepare_load(session, slot, ""))
    unload = Action("unload", _UNLOAD, lambda _: _prepare.prepare_unload(session, slot))
    badge = _LOADED if loaded else Badge(Words("unloaded", "已卸载")) if unloaded else _ASKS
    return Row(
        ref,
        slot.name,
        found["summary"],
        [badge],
        facts=[", ".join(found["tools"])],
        actions=[load] * (not loaded) + [unload] * (not unloaded),
        detail=lambda: Detail(blocks=[Block(str(slot.folder), slot.approved().source, "python")]),
        ref=ref,
        version=found["digest"],
    )


def _curated(session: Session, name: str, entry: Entry) -> Row:
    """A curated plugin is loaded in one chat at a time. Here that is the project's newest."""
    proposals, root = session.app.proposals, session.workspace.root
    chats = [s for s in list(session.app.sessions.values()) if s.workspace.root == root]
    holders = [chat for chat in chats if name in chat.shared(mounts.loaded)]
    always = mounts.is_granted(session, entry)

    def load(_values: object) -> Proposal:
        chat = chats[-1].root if chats else session
        return mounts.prepare(chat, name, load=True)

    def unload(_values: object) -> Message:
        for chat in holders or [session]:
            done = proposals.apply(Call(chat), mounts.prepare(chat, name, load=False).id)
        return Message(done.outcome())

    granted = Badge(Words("always allowed", "始终允许"), "good")
    return Row(
        f"plugin:{name}",
        name,
        entry.summary,
        [_LOADED] * bool(holders) + [granted] * always or [_ASKS],
        facts=[Words("curated", "精选"), entry.version, ", ".join(entry.tools)],
        actions=[
            Action("unload", _UNLOAD, unload) if holders or always else Action("load", _LOAD, load)
        ],
        version=entry.integrity,
    )
