"""``omd eval mine`` in the browser's panel."""

import threading
from collections.abc import Iterator, Mapping

import attrs

from omd_contracts.experiments import Progress
from omd_contracts.panel import Action, Detail, Field, Message, Row, Words, messages
from omd_core import App, OmdError, Session, explain, redact

from .._suites import history_files
from ._mine import mine
from ._order import MiningOrder, mining_review, prepare_mining

_FIELDS = (
    Field("command", Words("The test command (empty: find it)", "测试命令（留空则自动查找）")),
    Field("setup", Words("A set-up command, run with network", "准备命令（可联网）")),
    Field("last", Words("Commits to look at", "查看的提交数"), "number", "200", required=True),
)
_WARNING = Words(
    "This runs the tests of past commits in sandboxed copies. It calls no model.",
    "将在沙箱副本中运行历史提交的测试，不会调用模型。",
)


@attrs.define
class _Mining:
    """Goes on in a thread. What it has finished is stored, so it can be started again."""

    order: MiningOrder
    progress: tuple[int, int] | None
    stopped: bool = False
    ending: str = ""
    skipped: list[str] = attrs.field(factory=list)

    def run(self, app: App) -> None:
        try:
            mined = mine(app, self.order, self._advance)
            tried = (each for each in mined.skipped if each.commit in self.order.commits)
            self.skipped = [f"{each.commit[:10]}: {each.reason}" for each in tried]
            self.ending = "" if mined.tasks else "No commit made a task. Open this to see why."
        except Exception as error:
            self.ending = redact(explain(error))
        self.progress = None

    def _advance(self, now: Progress) -> None:
        if self.stopped:
            raise OmdError("It was asked to stop.")
        self.progress = now.done, now.total

    def stop(self, _values: object) -> Words:
        self.stopped = True
        return Words("Stopping. Finished tasks are kept.", "正在停止，已生成的任务会保留。")

    def detail(self) -> Detail:
        return Detail(messages([*mining_review(self.order).effects, *self.skipped]))


def _latest(_app: App) -> dict[str, _Mining]:
    return {}


def rows(session: Session) -> Iterator[Row]:
    known, root = session.app.shared(_latest), str(session.workspace.root)
    last = known.get(root)

    def start(values: Mapping[str, str]) -> Words:
        setup = [values["setup"]] if values["setup"].strip() else []
        order = prepare_mining(session, int(values["last"]), values["command"], None, setup)
        mining = _Mining(order, (0, len(order.commits)))
        # Another tab may have started it meanwhile.
        if known.get(root) is last:
            known[root] = mining
            threading.Thread(target=mining.run, args=(session.app,), daemon=True).start()
        return Words(f"Making tasks with `{order.command}`.", f"正用 `{order.command}` 生成任务。")

    if last and last.progress:
        action = Action("stop", Words("Stop", "停止"), last.stop)
    else:
        action = Action("mine", Words("Make tasks", "生成任务"), start, _FIELDS, _WARNING)
    count = len(history_files(session))
    yield Row(
        "history",
        Words("Tasks from this project's commits", "来自此项目提交的任务"),
        Message(last.ending if last else ""),
        facts=[Words(f"{count} so far", f"已有 {count} 个")],
        actions=[action],
        detail=last.detail if last else None,
        progress=last.progress if last else None,
    )
