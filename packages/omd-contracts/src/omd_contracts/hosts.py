"""What a host that runs the agent can do beyond ``omd_core.Host``."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, runtime_checkable

import attrs

from omd_core import HostLacks, Session

from .completion import Completion, Question

Profile = Literal["web", "headless", "acp"]


@attrs.frozen
class Offered:
    name: str
    description: str


@attrs.frozen
class Description:
    """The model of a session, and what it is offered. OMD's own skills are left out."""

    route: Mapping[str, str]
    tools: tuple[Offered, ...]
    commands: tuple[Offered, ...]
    skills: tuple[Offered, ...]


@runtime_checkable
class AgentHost(Protocol):
    """Ask for it with ``agent_host(session)``, or test ``isinstance(session.host, AgentHost)``."""

    profile: Profile

    def complete(self, session: Session, question: Question) -> Completion:
        """Ask a model. The ``COMPLETIONS`` service does so on every host."""

    def steer(self, session: Session, text: str) -> None:
        """Add to the running turn. From an observer of ``TurnStopping``, this keeps it going."""

    def follow_up(self, session: Session, text: str) -> None:
        """Queue a new turn and wake the agent."""

    def mount(self, session: Session, key: str, module: str, config: Mapping[str, Any]) -> None:
        """Load a harness plugin for this session."""

    def unmount(self, session: Session, key: str) -> None:
        """Remove what was mounted under ``key``, if anything."""

    def describe(self, session: Session) -> Description: ...


def agent_host(session: Session) -> AgentHost:
    """The session's host. Raises ``HostLacks`` unless it runs the agent itself."""
    if not isinstance(session.host, AgentHost):
        raise HostLacks(f"This needs the harness; the {session.host.name} host cannot do it.")
    return session.host


def is_headless(session: Session) -> bool:
    """Whether the session is one of ``omd headless``, which exits when its turn ends."""
    return isinstance(session.host, AgentHost) and session.host.profile == "headless"
