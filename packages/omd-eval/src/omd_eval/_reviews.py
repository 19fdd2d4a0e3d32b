"""What the user reads before task code runs or money is spent."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

import yaml

from omd_core import App, Block, OmdError, Review, Session, find_secrets, structure, unstructure

from ._choosing import named_suite
from ._mining._order import MiningOrder, mining_review
from ._plans import Plan
from ._snapshots import Snapshot
from ._store import Store
from ._suites import Suite
from ._tally import Tally
from ._tasks import Task
from ._trees import Tree

_GUESSED_TOKENS = 80_000
_SHOWN_LINES = 12
_SHOWN_WIDTH = 240
_SHOWN_TRIES = 4


def plan_review(app: App, plan: Plan) -> Review:
    tally = Tally(app, plan)
    snapshots = [Snapshot.load(app, key) for key in plan.arms]
    wanted = 0 if tally.finished else plan.rounds
    missing = [sum(position not in arm for position in range(wanted)) for arm in tally.trials]
    models = " and ".join(dict.fromkeys(snapshot.model for snapshot in snapshots))
    estimate, basis = _estimate(app, plan, snapshots, missing)
    cap = f"No trial starts once {plan.tokens:,} are spent." if plan.tokens else "There is no cap."
    whole = plan.suite if plan.mining else plan.grant
    tasks = tasks_review(app, whole, plan.suite_name, plan.mining)
    effects = [
        f"Runs the agent on {models}, at your expense, in up to {sum(missing)} trials, "
        f"{plan.concurrency} at once ({plan.executor})"
        + ("." if plan.mode == "run" else ", stopping as soon as the answer is known."),
        f"Estimate: up to {round(estimate, -2):,.0f} tokens ({basis}). {cap}",
        *tasks.effects,
        "Changes no skill, plugin or file of yours.",
    ]
    warnings = [*plan.remarks, *_earlier_tries(app, plan), *tasks.warnings]
    warnings += called_servers(snapshots)
    blocks = list(tasks.blocks)
    for asset in dict.fromkeys(a for s in snapshots for a in s.assets if a.ref in plan.unapproved):
        warnings.append(f"{asset.ref} is only proposed. Its code runs in the trials, confined.")
        for name, content in asset.thaw(app).files.items():
            blocks.append(Block(f"{asset.ref}: {name}", content.decode(errors="replace")))
    return Review(f"Evaluate: {plan.title}", tuple(effects), tuple(warnings), tuple(blocks))


def called_servers(snapshots: Iterable[Snapshot]) -> Iterator[str]:
    if names := dict.fromkeys(a.name for s in snapshots for a in s.assets if a.kind == "mcp"):
        yield (
            f"The agent can really call your approved MCP servers ({', '.join(names)}), with your "
            "credentials and without asking. What they do outside this machine is not undone."
        )


def tasks_review(app: App, suite: str, name: str, mining: object) -> Review:
    """Of a suite by its digest, or if there is none yet, of the ``mining`` order."""
    if suite:
        return suite_review(app, Suite.load(app, suite), name)
    order = structure(mining, MiningOrder)
    effects = (
        f"First makes up to {_tasks(len(order.commits))} from the history of {order.root}, and "
        "approves them: their tests run in the trials, and their results count as evidence.",
        *mining_review(order).effects,
    )
    return Review("", effects)


def _estimate(
    app: App, plan: Plan, arms: Sequence[Snapshot], missing: Sequence[int]
) -> tuple[float, str]:
    """Tokens for the missing trials, from the user's own trials that are most like them."""
    recent = Store(app).recent_tokens()
    if not recent:
        return sum(missing) * _GUESSED_TOKENS, "a guess: you have run no trial yet"
    model_of = {key: Snapshot.load(app, key).model for key in {row[0] for row in recent}}
    alike = [row for row in recent if row[1] in (plan.suite, plan.grant)]
    total = 0.0
    for arm, count in zip(arms, missing, strict=True):
        rows = [row for row in alike or recent if model_of[row[0]] == arm.model]
        total += count * fmean(tokens for _, _, tokens in rows or alike or recent)
    return total, f"from your trials of {'this suite' if alike else 'other suites'}"


def _earlier_tries(app: App, plan: Plan) -> Iterator[str]:
    """Warn that this asset was already measured on another suite or snapshot."""
    others = (Tally(app, run.plan) for run in Store(app).runs(plan.subject) if plan.ref)
    verdicts = [
        f"{other.standing} ({other.plan.id})"
        for other in others
        if other.rounds
        and (other.plan.mode == "diff") == (plan.mode == "diff")
        and (other.plan.arms, other.plan.suite) != (plan.arms, plan.suite)
    ]
    if verdicts:
        yield (
            f"This exact {plan.ref} was measured before, on another suite or snapshot: "
            f"{_some(verdicts, _SHOWN_TRIES)}. Each new experiment has its own "
            f"{plan.alpha * 100:g}% chance of a false gain."
        )


def suite_review(app: App, suite: Suite, name: str) -> Review:
    """One screen: how many tasks there are, and what they run."""
    tasks, short = list(suite.tasks(app).values()), suite.digest[:12]
    commands = dict.fromkeys(command for task in tasks for command in task.commands)
    count = _tasks(len(tasks))
    reading = f"/omd-eval files {short} in the chat, or omd eval files {short}"
    effects = (
        f"Approves the suite {name} ({count}): its commands and checks run, confined, in "
        "throwaway folders, and its results count as evidence.",
        f"To read its prompts and files: {reading}",
    )
    warnings = list(_reach(tasks))
    secrets = (
        f"{block.label}: {found}"
        for task in tasks
        for block in _blocks(task)
        for found in find_secrets(block.text)
    )
    if found := list(secrets):
        warnings.append(_some(found, 2))
    lines = [line for command in commands for line in command.strip().split("\n")]
    shown = [line[:_SHOWN_WIDTH] for line in lines[:_SHOWN_LINES]]
    if shown != lines:
        warnings.append(f"The commands are too long to show whole. Read: {reading}")
    blocks = (Block("Commands", "\n".join(shown), "sh"),) if shown else ()
    return Review(f"Approve the suite {name} ({short})", effects, tuple(warnings), blocks)


def suite_files(session: Session, name: str, only: str = "", *, for_agent: bool = False) -> Review:
    """A suite's tasks and checks in full. ``name`` may be the start of its digest."""
    app = session.app
    keys = [key for key in Store(app).suites() if len(name) >= 6 and key.startswith(name)]
    if len(keys) == 1:
        suite = Suite.load(app, keys[0])
    else:
        suite = named_suite(session, name, for_agent=for_agent).suite
    if only and only not in suite.names:
        raise OmdError(f"The suite has no task {only}. It has: {_some(suite.names, 20)}.")
    tasks = [task for task in suite.tasks(app).values() if only in ("", task.name)]
    blocks = tuple(block for task in tasks for block in _blocks(task))
    return Review(f"The suite {suite.digest[:12]}", blocks=blocks)


def _reach(tasks: Sequence[Task]) -> Iterator[str]:
    # Every one is named: the last of many could be the one that matters.
    if lent := dict.fromkeys(str(target) for task in tasks for target in task.lent.values()):
        yield f"The tasks lend the agent {', '.join(lent)}, which it cannot change."
    online = [
        task.name
        for task in tasks
        for assertion in task.spec.assertions
        if any(isinstance(value, dict) and value.get("network") for value in assertion.values())
    ]
    if online:
        yield f"A command of {_some(dict.fromkeys(online), 3)} may use the network."


def _blocks(task: Task) -> Iterator[Block]:
    spec = {key: value for key, value in unstructure(task.spec).items() if value}
    spec["fixture"] = _listing(task.fixture)
    yield Block(f"Task {task.name}", yaml.dump(spec, sort_keys=False, allow_unicode=True), "yaml")
    for name, file in sorted(task.checks.items()):
        yield Block(f"Task {task.name}, check {name}", file.content.decode(errors="replace"))


def _listing(tree: Tree) -> str:
    size = sum(len(file.content) for file in tree.values())
    return f"{len(tree)} files, {size:,} bytes ({_some(sorted(tree), 8)})" if tree else "empty"


def _tasks(count: int) -> str:
    return "1 task" if count == 1 else f"{count} tasks"


def _some(items: Iterable[str], most: int) -> str:
    listed = list(items)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if listed[most:] else "")
