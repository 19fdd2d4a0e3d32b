"""Which of the harness's tools stay out of a request until they matter. ``offering.mjs`` obeys."""

from collections.abc import Mapping
from threading import Event
from typing import Any

import attrs

from omd_core import App
from omd_core.hooks import omd_tools

from ._door import HarnessSettings


@attrs.frozen
class Group:
    """Tools that are offered together, along with their ``sections`` of the system prompt.

    Until then the prompt has only ``line``. They are offered once one of them is called or found,
    a tool's result has the field ``result``, a message to the agent matches the regular
    expression ``message``, or the prompt section ``mode`` has text.
    """

    tools: tuple[str, ...]
    line: str = ""
    sections: tuple[str, ...] = ()
    result: str = ""
    message: str = ""
    mode: str = ""


GROUPS = (
    Group(
        ("subagent", "subagent_fork"),
        "subagent: Delegate independent work or long reading to other agents, in parallel.",
        sections=("tool:subagent", "tool:subagent_fork"),
        message=r"\bsub-?agents?\b",
    ),
    # A subagent's task ends by telling it to report with send_message.
    Group(
        ("send_message", "list_agents", "interrupt_agent"),
        result="subagentId",
        message=r"\bsend_message\b",
    ),
    Group(
        ("workflow",),
        "workflow: Script many subagents, if the user asks for that.",
        sections=("tool:workflow",),
    ),
    Group(
        ("job_output", "job_list", "job_kill"),
        "job_output: Comes by itself once bash has run_in_background.",
        sections=("tool:jobs",),
        result="jobId",
    ),
    Group(
        ("create_goal", "get_goal", "update_goal"),
        "create_goal: Keep working on a long-running objective over many turns.",
        sections=("tool:goal",),
        message="<goal_round>",
    ),
    Group(
        ("schedule_create", "schedule_list", "schedule_update", "schedule_delete"),
        "schedule_create: Set a reminder, or run a prompt later or repeatedly.",
    ),
    Group(
        ("exit_plan_mode",),
        "exit_plan_mode: Comes by itself in plan mode, which the user starts with /plan.",
        mode="plan:policy",
    ),
)


def rules(app: App, _params: Mapping[str, Any], _cancelled: Event) -> dict[str, object]:
    """For ``offering.mjs``. An agent without one of the ``finders`` is offered everything."""
    on_demand = app.settings.get("harness", HarnessSettings).on_demand
    tools = app.named(omd_tools).values()
    return {
        "finders": [tool.name for tool in tools if tool.finds_tools and on_demand],
        "lead": "These load on demand too, with {finder} (action show, ref tool:NAME):",
        "groups": GROUPS,
    }


def offer(app: App, params: Mapping[str, Any], _cancelled: Event) -> bool:
    """Offer a tool of OMD's that the model has called unoffered. False if there is none."""
    session = app.sessions.get(params["session"])
    return bool(session and session.tools.offer(params["name"]))
