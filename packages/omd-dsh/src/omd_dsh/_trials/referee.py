"""Follows one trial's events, keeps its transcript, and says when it must stop."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from omd_contracts.evaluation import Transcript, shortened

Ending = Literal["completed", "timeout", "steps", "tokens", "stopped", "error"]
# The provider may take this long over one request, or the task's whole limit if that is more.
STALL_SECONDS = 30.0
_MAX_TEXT = 8000
_ENDINGS: dict[str, Ending] = {"completed": "completed", "max-tokens": "tokens"}
_USAGE = {
    "input": "inputTokens",
    "output": "outputTokens",
    "reasoning": "reasoningTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheWriteTokens",
}
_RETRY = "retry"
_DENIALS = ("PermissionError", "OSError")


class Referee:
    """Enforces a trial's limits. Time spent waiting for the provider is not counted."""

    def __init__(
        self, session: str, workspace: Path, now: float, *, seconds: float, steps: int, tokens: int
    ) -> None:
        self._session, self._workspace = session, workspace
        self._max_seconds, self._max_steps, self._max_tokens = seconds, steps, tokens
        self._patience = max(seconds, STALL_SECONDS)
        # When each unanswered request began. Opening the session is not the agent's time either.
        self._waiting: dict[str, float] = {"start": now}
        self._now, self._seconds, self._idle = now, 0.0, False
        self._steps = self._tokens = 0
        self._usage: Counter[str] = Counter()
        self._entries: list[dict[str, Any]] = []
        self._answer = self._error = ""
        self._ending: Ending = "stopped"
        self._limit: Ending | None = None

    @property
    def is_over(self) -> bool:
        return bool(self._idle or self._limit or self._error)

    @property
    def deadline(self) -> float:
        """When the trial is over if nothing more happens."""
        if self._waiting:
            return min(self._waiting.values()) + self._patience
        return self._now + self._max_seconds - self._seconds

    def advance(self, now: float) -> None:
        if self.is_over:
            return
        late = now >= self.deadline
        self._seconds += 0 if self._waiting else now - self._now
        self._now = now
        if late and self._waiting:
            self.fail(f"TIMEOUT: The model did not answer in {self._patience:g} seconds.")
        elif late:
            self._limit = "timeout"

    def allows_a_step(self) -> bool:
        if not self.is_over and self._steps >= self._max_steps:
            self._limit = "steps"
        elif not self.is_over and self._tokens >= self._max_tokens:
            self._limit = "tokens"
        return not self.is_over

    def fail(self, reason: str) -> None:
        self._error = self._error or reason

    def see(self, event: Mapping[str, Any], now: float) -> None:
        self.advance(now)
        match event["event"]:
            case "started":
                del self._waiting["start"]
            case "retry":
                self._waiting[_RETRY] = now
            case "request":
                self._waiting.pop(_RETRY, None)
                self._waiting[event["request"]] = now
            case "response":
                self._waiting.pop(event["request"], None)
                self._count(event.get("usage") or {}, event.get("finish") != "error")
            case "message":
                self._steps += 1
                if event["text"]:
                    self._entries.append({"text": shortened(event["text"], _MAX_TEXT)})
                if event["session"] == self._session:
                    self._answer = event["text"]
            case "tool":
                self._see_tool(event)
            case "turn_end":
                self._see_end(event["session"], event["reason"])
            case "idle":
                self._idle = True

    def transcript(self) -> Transcript:
        ending = "error" if self._error else self._limit or self._ending
        totals = (self._steps, self._tokens, self._seconds)
        return Transcript(
            ending, *totals, self._entries, self._error, self._answer, {**self._usage}
        )

    def _count(self, usage: Mapping[str, int], answered: bool) -> None:
        """Add up a request's usage. Only an answered request counts towards the token limit."""
        counts = {name: int(usage.get(key) or 0) for name, key in _USAGE.items()}
        self._usage.update(counts)
        self._tokens += (sum(counts.values()) - counts["reasoning"]) * answered

    def _see_tool(self, event: Mapping[str, Any]) -> None:
        tool, arguments, text = event["tool"], event.get("arguments", {}), event["text"]
        entry = {"tool": tool, "arguments": arguments, "text": shortened(text, _MAX_TEXT)}
        entry["is_error"], causes = bool(event.get("is_error")), event.get("causes")
        self._entries.append(entry | ({"causes": causes} if causes else {}))
        if event.get("code") == "SANDBOX_UNAVAILABLE":
            self.fail(f"SANDBOX_UNAVAILABLE: {text}")
        elif causes and causes[0] in _DENIALS:
            # Denied an outside path that the agent did not name, the tool itself is at fault.
            path = Path(self._workspace, event["path"])
            if not path.is_relative_to(self._workspace) and path.name not in json.dumps(arguments):
                self.fail(f"The tool {tool} does not work in a trial: {text}")

    def _see_end(self, session: str, reason: Mapping[str, Any]) -> None:
        # A subagent that the provider failed would leave the trial unfairly short of help.
        if reason["kind"] == "error":
            error = reason.get("error") or {}
            self.fail(f"{error.get('code')}: {error.get('message')}")
        if session == self._session:
            self._ending = _ENDINGS.get(reason["kind"], "stopped")
