"""``omd doctor``, ``setup``, ``plugins`` and ``trust detach`` in the browser's panel."""

from collections.abc import Iterator
from functools import partial

from omd_contracts.panel import Action, Badge, Detail, Message, Row, Words
from omd_core import Session, Workspace, can_switch_off, digest, installed_points, redact

from ._commands.doctor import examine
from ._trust.detaching import detach, detach_review
from .hooks import omd_setup

_BADGES = {
    "broken": Badge(Words("broken", "故障"), "bad"),
    "note": Badge(Words("note", "注意"), "warn"),
    "ok": Badge(Words("ok", "正常"), "good"),
    "loaded": Badge(Words("loaded", "已加载"), "good"),
    "disabled": Badge(Words("off", "已停用")),
}


def checks(session: Session) -> Iterator[Row]:
    def detail() -> Detail:
        found = sorted(examine(session), key=lambda pair: list(_BADGES).index(pair[1].level))
        rows = [
            Row(
                str(number),
                Message(name),
                Message(redact(finding.text)),
                [_BADGES[finding.level]],
                [Message(finding.remedy)],
            )
            for number, (name, finding) in enumerate(found)
        ]
        return Detail(rows=rows)

    yield from _moved(session)
    yield Row("doctor", Words("Check the installation", "检查安装"), detail=detail)


def _moved(session: Session) -> Iterator[Row]:
    before, now = session.workspace, Workspace.at(session.workspace.folder)

    def follow(_values: object) -> Message:
        detach(session.app, before, now, via=session.host.name)
        return Message(f"{now.folder} belongs to {now.repository}.")

    if before != now:
        review = detach_review(before, now)
        label = Words("I changed .git myself", "是我更改了 .git")
        action = Action("detach", label, follow, confirm=Message(review.warnings[0]))
        title, version = Message(review.title), digest(ascii(now))
        yield Row("detach", title, badges=[_BADGES["note"]], actions=[action], version=version)


def set_up(session: Session) -> Iterator[Row]:
    steps = session.app.named(omd_setup)

    def run(name: str, _values: object) -> Message:
        return Message(f"{name}: {steps[name].load()(session.app)}")

    for name in steps:
        action = Action("run", Words("Set up", "设置"), partial(run, name))
        yield Row(name, Message(name), actions=[action])


def packages(session: Session) -> Iterator[Row]:
    def switch(name: str, on: bool, _values: object) -> Words:
        session.app.settings.choose("plugins", name, on)
        en, zh = ("on", "启用") if on else ("off", "停用")
        return Words(f"{name} is {en} from the next start on.", f"{name} 将在下次启动时{zh}。")

    chosen = session.app.settings.get("plugins", dict[str, bool])
    # Without these two there would be no panel to switch them on again in.
    fixed = {point.name for point in installed_points() if not can_switch_off(point)}
    fixed |= {"dsh", "panel"}
    question = Words(
        "From the next start on, it is off in every project, with any guard that it has.",
        "下次启动后，它及其防护将在所有项目中停用。",
    )
    for plugin in sorted(session.app.plugins, key=lambda plugin: plugin.status != "broken"):
        name, runs = plugin.name, plugin.status != "disabled"
        if is_on := chosen.get(name, runs):
            run = partial(switch, name, False)
            action = Action("off", Words("Switch off", "停用"), run, confirm=question)
        else:
            action = Action("on", Words("Switch on", "启用"), partial(switch, name, True))
        later = [Badge(Words("changes at the next start", "下次启动时生效"), "warn")]
        badges = [_BADGES[plugin.status], *later * (is_on != runs)]
        facts, actions = [f"{plugin.distribution} {plugin.version}"], [action] * (name not in fixed)
        yield Row(name, name, Message(plugin.problem), badges, facts, actions)
