"""The harness's ``skill`` tool, for MCP clients: search results point to it."""

import attrs

from omd_core import Call, OmdError


@attrs.frozen
class Arguments:
    name: str


def run(arguments: Arguments, call: Call) -> str:
    """Load the instructions of a skill that OMD knows, by name."""
    skills = {name: skill for name, skill in call.session.skills().items() if skill.model_invocable}
    if (skill := skills.get(arguments.name)) is None:
        raise OmdError(f"There is no skill {arguments.name!r}. Known: {', '.join(skills)[:2000]}")
    call.session.emit("skill.load", name=skill.name, digest=skill.digest, source=skill.source)
    return f"Files named below are in {skill.path.parent}.\n\n{skill.body}"
