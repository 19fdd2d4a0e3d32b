"""A project's trust review in the browser's panel."""

from collections.abc import Iterator, Sequence

from omd_contracts.panel import Action, Badge, Detail, Message, Row, Words
from omd_core import Decider, OmdError, Session, canonical_json, digest  # noqa: TID251

from .dialogue import decline, prepare_trust
from .items import Item, trust_items

_RISKS = {
    "runs": Badge(Words("runs code", "会运行代码"), "warn"),
    "scripts": Badge(Words("has scripts", "含脚本"), "warn"),
    "text": Badge(Words("text only", "仅文本")),
}


def waiting(session: Session) -> Iterator[Row]:
    if items := [i for i in trust_items(session.app, session.workspace) if not i.declined]:
        name, version = session.workspace.root.name, _version(items)
        yield Row(
            "project",
            Words(f"{name} needs your trust", f"{name} 需要你的信任"),
            Words(
                "These new or changed hooks, skills, commands and servers are not used until you "
                "accept them. Open one to read all of it.",
                "这些新增或变更的钩子、技能、命令和服务器在你接受之前不会启用。展开可阅读全文。",
            ),
            badges=[badge for risk, badge in _RISKS.items() if any(i.risk == risk for i in items)],
            actions=[
                _accept(
                    session, items, Words(f"Accept all {len(items)}", f"接受全部 {len(items)} 项")
                )
            ],
            detail=lambda: Detail(rows=[_item(session, item) for item in items]),
            version=version,
        )


def settled(session: Session) -> Iterator[Row]:
    """The trust that the project has, and the items that were declined."""
    app, workspace = session.app, session.workspace

    def withdraw(_values: object) -> Words:
        with app.ledger.transaction(sync=True):
            app.trust.remove(workspace)
            app.decisions.record("revoked", f"Trust {workspace.root}", via=session.host.name)
        return Words("The project is no longer trusted.", "已不再信任此项目。")

    if app.trust.is_trusted(workspace):
        question = Words(
            "Stop using this project's hooks, skills, commands and servers until you review them?",
            "在重新审核之前，停用此项目的钩子、技能、命令和服务器？",
        )
        action = Action("withdraw", Words("Withdraw", "撤回"), withdraw, confirm=question)
        title = Words("This project is trusted", "此项目已受信任")
        yield Row("project", title, facts=[str(workspace.repository)], actions=[action])
    yield from (_item(session, item) for item in trust_items(app, workspace) if item.declined)


def _item(session: Session, item: Item) -> Row:
    def turn_down(_values: object) -> Words:
        decline(session, [item])
        return Words(f"Declined: {item.name}", f"已拒绝：{item.name}")

    actions, badges = [_accept(session, [item], Words("Accept", "接受"))], [_RISKS[item.risk]]
    if item.declined:
        badges.append(Badge(Words("declined", "已拒绝")))
    else:
        actions.append(Action("decline", Words("Decline", "拒绝"), turn_down, bulk=True))
    return Row(
        version := _version([item]),
        Message(item.line.removeprefix(f"{item.number}. "), exact=True),
        badges=badges,
        actions=actions,
        detail=lambda: Detail(blocks=list(item.blocks())),
        version=version,
    )


def _accept(session: Session, items: Sequence[Item], label: Words) -> Action:
    def run(_values: object) -> Words:
        proposal = prepare_trust(session, items, opened=len(items) == 1)
        done = session.app.shared(Decider).approve(proposal, via=session.host.name)
        if done.status != "committed":
            raise OmdError(done.outcome())
        return Words(f"Accepted {len(items)}.", f"已接受 {len(items)} 项。")

    return Action("accept", label, run, primary=True, bulk=True)


def _version(items: Sequence[Item]) -> str:
    return digest(canonical_json([item.change.digests for item in items]))
