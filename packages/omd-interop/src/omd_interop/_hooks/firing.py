"""Finds and runs the hooks of an occasion."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from omd_core import Session

from .._dialect import Moment, Occasion, Reply
from .._library import Library, Shelf
from .active import Active, in_force, with_environment
from .frontmatter import Declared, agent_type, declared_hooks

FRESH_SECONDS = 5


class Hooks:
    """One session's hooks. They are looked up for each turn, after a change, and when stale."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.halt = ""
        self._active: dict[Moment, list[Active]] = {}
        self._shelves: list[Shelf] = []
        self._looked = -math.inf

    def refresh(self) -> None:
        self._active, self._looked = in_force(self.session), time.monotonic()

    def follow_files(self) -> list[Shelf]:
        """Look the hooks up again if one of their files has changed."""
        shelves = self.session.app.shared(Library).shelves(self.session.workspace, "hooks")
        if [shelf.scan for shelf in shelves] != [shelf.scan for shelf in self._shelves]:
            self._shelves = shelves
            self.refresh()
        return shelves

    def at(self, moment: Moment) -> list[Active]:
        if time.monotonic() - self._looked > FRESH_SECONDS:
            self.refresh()
        declared = declared_hooks(self.session)
        found = [each for each in declared if each.dialect.events[each.hook.event] == moment]
        settings = self._active.get("environment", [])
        return [with_environment(each, settings) for each in self._active.get(moment, []) + found]

    def fire(self, occasion: Occasion, hooks: Iterable[Active] | None = None) -> list[Reply]:
        """Run the occasion's hooks side by side. A command that two files list runs once."""
        matching: dict[object, tuple[Active, dict[str, Any]]] = {}
        for active in self.at(occasion.moment) if hooks is None else hooks:
            occasion = occasion._replace(agent_type=agent_type(self.session))
            if (stdin := active.stdin(occasion)) is not None:
                hook = active.hook
                key = (hook.command, hook.cwd, str(hook.env), hook.event.lower(), hook.fail_closed)
                matching.setdefault((*key, stdin.get("tool_name")), (active, stdin))
        if not matching:
            return []
        from concurrent.futures import ThreadPoolExecutor

        jobs = []
        for active, stdin in matching.values():
            job = partial(self._run, active, occasion, stdin)
            if active.hook.background:
                self.start(partial(self._in_background, job))
            else:
                jobs.append(job)
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda job: job(), jobs))

    def _run(self, active: Active, occasion: Occasion, stdin: dict[str, Any]) -> Reply:
        from .runner import run_hook

        hook, reply = active.hook, run_hook(active, occasion, stdin)
        if hook.once and not (reply.block or reply.ask):
            self.session.root.shared(Declared).spent.add((hook.path, hook.event, hook.command))
        return reply

    def _in_background(self, job: Callable[[], Reply]) -> None:
        reply = job()
        self.tell(joined([reply.block, reply.context]))

    def start(self, work: Callable[[], object]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self.session.app.report("an imported hook", error)

        thread = threading.Thread(target=guarded, name="omd-hook", daemon=True)
        thread.start()
        return thread

    def tell(self, text: str) -> None:
        if text:
            self.session.tell(text)


def joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))
