"""What the user reads before task code runs or money is spent."""

from collections.abc import Iterable, Iterator

import yaml

from omd_core import App, Block, Review, find_secrets, unstructure

from ._plans import Plan
from ._results import result_of
from ._snapshots import Snapshot
from ._store import Store
from ._suites import Suite
from ._tally import Tally
from ._tasks import Task
from ._trees import Tree

_GUESSED_TOKENS = 80_000
_SHOWN_BYTES = 20_000


def plan_review(app: App, plan: Plan) -> Review:
    tally, store = Tally(app, plan), Store(app)
    snapshots = [Snapshot.load(app, key) for key in plan.arms]
    wanted = 0 if tally.finished else plan.rounds
    trials = sum(position not in arm for arm in tally.trials for position in range(wanted))
    measured = store.mean_tokens(plan.suite)
    basis = "from earlier trials of this suite" if measured else "a guess: this suite has not run"
    estimate = trials * (measured or _GUESSED_TOKENS)
    cap = f" No trial starts once {plan.tokens:,} are spent." if plan.tokens else ""
    models = " and ".join(dict.fromkeys(snapshot.model for snapshot in snapshots))
    effects = [
        f"Runs the agent on {models}, at your expense, in up to {trials} trials"
        + ("." if plan.mode == "run" else ", stopping as soon as the answer is known."),
        f"Estimate: up to {estimate:,.0f} tokens ({basis}).{cap}",
        f"Suite: {plan.suite_name} ({plan.suite[:12]}), {len(tally.suite.names)} tasks. "
        f"Executor: {plan.executor}, {plan.concurrency} trials at once.",
        "Approves this exact suite: its commands run, confined, and its results count as evidence.",
        "Changes no skill, plugin or file of yours.",
    ]
    suite = suite_review(app, tally.suite, plan.suite_name)
    warnings, blocks = [*_earlier_tries(app, plan), *suite.warnings], list(suite.blocks)
    for asset in dict.fromkeys(a for s in snapshots for a in s.assets if a.ref in plan.unapproved):
        warnings.append(f"{asset.ref} is only proposed. Its code runs in the trials, confined.")
        for name, content in asset.thaw(app).files.items():
            blocks.append(Block(f"{asset.ref}: {name}", content.decode(errors="replace")))
    return Review(f"Evaluate: {plan.title}", tuple(effects), tuple(warnings), tuple(blocks))


def _earlier_tries(app: App, plan: Plan) -> Iterator[str]:
    """Any change of suite or snapshot starts afresh, so the user must see that it is a retry."""
    others = (result_of(app, run) for run in Store(app).runs(plan.subject) if plan.ref)
    verdicts = [
        f"{result.verdict} ({result.id})"
        for result in others
        if result.rounds and (result.plan.arms, result.plan.suite) != (plan.arms, plan.suite)
    ]
    if verdicts:
        yield (
            f"This exact {plan.ref} was measured before, on another suite or snapshot: "
            f"{', '.join(verdicts)}. Each new experiment has its own 5% chance of a false helps."
        )


def suite_review(app: App, suite: Suite, name: str) -> Review:
    tasks = suite.tasks(app).values()
    blocks = [block for task in tasks for block in _blocks(task)]
    warnings = [f"{block.label}: {found}" for block in blocks for found in find_secrets(block.text)]
    effect = f"Lets the commands of these {len(tasks)} tasks run, confined, in throwaway folders."
    title = f"Approve the suite {name} ({suite.digest[:12]})"
    return Review(title, (effect,), (*_reach(tasks), *warnings), tuple(blocks))


def _reach(tasks: Iterable[Task]) -> Iterator[str]:
    for task in tasks:
        for target in task.spec.links.values():
            yield f"{task.name} lends the agent {target}, read-only."
        given = (value for assertion in task.spec.assertions for value in assertion.values())
        if any(isinstance(value, dict) and value.get("network") for value in given):
            yield f"A command of {task.name} may use the network."


def _blocks(task: Task) -> Iterator[Block]:
    spec = {key: value for key, value in unstructure(task.spec).items() if value}
    spec["fixture"] = _listing(task.fixture)
    yield Block(f"Task {task.name}", yaml.dump(spec, sort_keys=False, allow_unicode=True), "yaml")
    room, omitted = _SHOWN_BYTES, {}
    for name, file in sorted(task.checks.items()):
        if len(file.content) > room:
            omitted[name] = file
        else:
            room -= len(file.content)
            yield Block(f"Task {task.name}, check {name}", file.content.decode(errors="replace"))
    if omitted:
        yield Block(f"Task {task.name}, checks too long to show", _listing(omitted))


def _listing(tree: Tree) -> str:
    size = sum(len(file.content) for file in tree.values())
    names = ", ".join(sorted(tree)[:8]) + (", ..." if len(tree) > 8 else "")
    return f"{len(tree)} files, {size:,} bytes ({names})" if tree else "empty"
