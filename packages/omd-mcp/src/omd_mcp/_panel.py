"""MCP servers in the panel's library."""

from collections.abc import Iterator

from omd_contracts.panel import Action, Badge, Detail, Message, Row, Words
from omd_core import Session

from ._capabilities import Entry, entries
from ._control import revoke
from ._proposals import prepare_activation
from ._servers import OFF, Servers
from ._store import Store


def rows(session: Session) -> Iterator[Row]:
    return (_row(session, entry) for entry in entries(session))


def _row(session: Session, entry: Entry) -> Row:
    server, app = entry.server, session.app
    chats = [s for s in list(app.sessions.values()) if s.workspace.root == session.workspace.root]
    running = any(Servers.of(chat).running(server.name) for chat in chats)
    allow = Action("allow", Words("Allow", "允许"), lambda _: prepare_activation(session, server))
    withdraw = Action(
        "revoke",
        Words("Stop and withdraw", "停止并撤回"),
        lambda _: Message(revoke(session, server.name, session.host.name)),
    )
    if server.problem:
        badge, actions = Badge(Words("cannot start", "无法启动"), "bad"), []
    elif running:
        badge, actions = Badge(Words("running", "运行中"), "good"), [withdraw]
    elif entry.status in OFF:
        badge, actions = Badge(Words("asks first", "需先询问")), [allow]
    else:
        badge, actions = Badge(Words("always allowed", "始终允许"), "good"), [withdraw]
    return Row(
        server.name,
        server.name,
        Message(server.problem) if server.problem else entry.capability().summary,
        [badge],
        facts=[server.source],
        actions=actions,
        detail=lambda: Detail([f"{t.name}: {t.summary}" for t in entry.tools(app.shared(Store))]),
        ref=f"mcp:{server.name}",
        version=entry.fingerprint,
    )
