"""What is watched for in a conversation, and kept in memory. It needs no shell parser."""

import re

from omd_contracts.turns import ToolCall
from omd_core import Session

WATCHED = ("bash", "read")
# How many calls may lie between a failure and its remedy.
LOOK_BACK = 25
FAILURE = re.compile(
    r"^(FAILED|FAIL\b|ERROR\b|Traceback|npm (ERR!|error)|make.*\*\*\*|error(\[\w+\])?:|fatal:|"
    r"[\w.]*(Error|Exception): )|\b[1-9]\d* (failed|errors?)\b|"
    r"exit\w*[ :=]+[1-9]|command not found|No module named",
    re.MULTILINE,
)


class Watch:
    """One conversation's unresolved failures by call number, and this turn's cues and proposals."""

    def __init__(self, _: Session) -> None:
        self.calls = 0
        self.failures: dict[int, ToolCall] = {}
        self.skills: set[str] = set()
        # The numbers of the failed calls that may now be friction.
        self.due: list[int] = []
        self.cued: list[int] = []
        self.proposed: list[str] = []
