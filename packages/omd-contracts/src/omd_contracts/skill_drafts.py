"""The service through which another package writes a skill and proposes it."""

from typing import Protocol

from omd_core import Proposal, ServiceKey, Session


class SkillDrafts(Protocol):
    def render(self, session: Session, name: str, description: str, body: str) -> str:
        """The SKILL.md that ``propose`` can save. Other fields of the present one are kept."""

    def propose(self, session: Session, name: str, text: str, evidence: str) -> Proposal:
        """Propose ``text`` as the skill's SKILL.md. The review says ``evidence`` of it."""


SKILL_DRAFTS = ServiceKey[SkillDrafts]("skill-drafts", "omd-skillforge")
