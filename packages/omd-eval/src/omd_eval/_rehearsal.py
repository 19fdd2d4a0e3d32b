"""Tries a draft task, to settle its set-up and its tests and to find what it does not check."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from omd_core import App, OmdError, one_line

from ._evidence import Examiner, Unfit
from ._finished import finished_state
from ._judge import flaws
from ._scratch import scratch_folder
from ._site import Site
from ._slack import unneeded_parts
from ._steps import installs, only_looks
from ._tasks import Task
from ._test_runs import Check
from ._trees import Tree

_STEP_SECONDS = 120.0
_MAX_STEPS = 20
_NEEDS_BASH = re.compile(r"[|\[{<$]|&>|\b(source|pushd|time)\s")
_LITTER = re.compile(r"(^|/)(__pycache__|\.\w*_?cache|\.coverage)(/|$)")
_ENVIRONMENT = re.compile(r"(^|/)(node_modules|vendor|\.?v?env[^/]*)$")


def for_sh(command: str) -> str:
    """Wrap a command that needs Bash, with pipefail so that `pytest | tail` can fail."""
    return f"bash -o pipefail -c {shlex.quote(command)}" if _NEEDS_BASH.search(command) else command


def untried(task: Task, command: str, steps: Sequence[str]) -> Task:
    """The task with the assertion and the set-up that can be told without running anything."""
    has_packages = any(map(_ENVIRONMENT.search, task.spec.links))
    installing = [for_sh(step) for step in steps if installs(step) and not has_packages]
    return task.with_spec(assertions=({"command": for_sh(command)},), setup=tuple(installing))


def rehearse(
    app: App, task: Task, command: str, steps: Sequence[str], before: Tree
) -> tuple[Task, list[str]]:
    """The task with its set-up and assertion, and warnings. ``steps`` may be set-up commands."""
    others = [step for step in steps if not installs(step)][-_MAX_STEPS:]
    task = untried(task, command, steps)
    with scratch_folder(app) as scratch:
        site = Site(app, scratch)
        site.is_offline = True  # The user has not reviewed the draft yet.
        try:
            site.prepare(task.recipe)
        except OmdError as error:
            task = task.with_spec(setup=(*task.spec.setup, *map(for_sh, others)))
            return task, [f"It was not tried, as capture has no network. {one_line(str(error))}"]
        try:
            task, command = _with_generators(task, command, others, before, site)
            task = task.with_spec(assertions=(_assertion(task, command, site),))
            return task, list(_warnings(app, task, before, site))
        except OmdError as error:
            return task, [f"It could not be tried. {one_line(str(error))}"]


def _with_generators(
    task: Task, command: str, steps: Sequence[str], before: Tree, site: Site
) -> tuple[Task, str]:
    """Keep the steps that make untracked files and do none of the solution's work.

    One that works only with the solution goes before the verifying command instead.
    """
    tracked = {*before, *task.solution, *task.checks}
    packages = {name: to for name, to in task.spec.links.items() if _ENVIRONMENT.search(name)}
    bare, made, late = task.with_spec(links=packages), list[str](), list[str]()
    for step in steps:
        for solved in (False, True):
            finished_state(bare, site, solved=solved)
            earlier = set(site.changed())
            code, _ = site.run(for_sh(step), seconds=_STEP_SECONDS)
            new = {path for path in site.changed() if not _LITTER.search(path)} - earlier
            if code == 0 and new and new.isdisjoint(tracked):
                made += new
                if solved:
                    late.append(step)
                else:
                    bare = bare.with_spec(setup=(*bare.spec.setup, for_sh(step)))
            if code == 0:
                break
    # The clone's own copy of what a step makes is from after the solution.
    links = {n: to for n, to in task.spec.links.items() if n in packages or not _holds(n, made)}
    return bare.with_spec(links=links), " && ".join([*(f"({step})" for step in late), command])


def _holds(name: str, paths: Collection[str]) -> bool:
    return any(f"{path}/".startswith(f"{name}/") for path in paths)


def _assertion(task: Task, command: str, site: Site) -> dict[str, Any]:
    """Named tests, if the command ends in a known runner and they show the solution's effect."""
    plain = {"command": for_sh(command)}
    check = Check(finished_state(task, site, solved=False), plain["command"])
    if not check.runner or not check.reports_each_test:
        return plain
    if not all(map(only_looks, check.started[check.started.index(check.runner[1]) + 1 :])):
        return plain
    try:
        return Examiner(site).examine(task, plain["command"], [], "").assertion
    except Unfit:
        return plain


def _warnings(app: App, task: Task, before: Tree, site: Site) -> Iterator[str]:
    if found := flaws(app, task, site):
        yield from (f"`omd eval check` will reject it. {one_line(flaw)[:500]}" for flaw in found)
    elif parts := list(unneeded_parts(app, task, before, site)):
        yield (
            f"No assertion needs {'; '.join(parts)}. A trial that skips this passes. If the prompt "
            "asks for it, add an assertion such as file_matches."
        )
