"""The terminal as a host."""

from __future__ import annotations

import os
import select
import sys
import termios
import threading
from typing import TYPE_CHECKING

from ._host import Answer, Host
from ._text import one_line

if TYPE_CHECKING:
    from ._review import Review
    from ._session import Session
    from ._tools import Call

_ANSWERS = {"y": Answer.APPROVE, "yes": Answer.APPROVE, "n": Answer.REJECT, "no": Answer.REJECT}
_ONE_QUESTION_AT_A_TIME = threading.Lock()


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(2)


def ask_on_terminal(
    review: Review, *, offer_always: bool = False, cancelled: threading.Event | None = None
) -> Answer:
    """Show the review on standard error and read the answer. Anything unclear decides nothing."""
    if not has_terminal():
        return Answer.UNANSWERED
    answers = _ANSWERS | ({"a": Answer.ALWAYS, "always": Answer.ALWAYS} if offer_always else {})
    choices = "[y]es, [a]lways, [n]o" if offer_always else "[y]es, [n]o"
    with _ONE_QUESTION_AT_A_TIME:
        # Keys typed before the review appeared are not an answer to it.
        termios.tcflush(0, termios.TCIFLUSH)
        question = f"Approve? {choices}, or Enter to decide later: "
        print(f"\n{review.as_text()}\n\n{question}", end="", file=sys.stderr, flush=True)
        while not select.select([0], [], [], 0.1)[0]:
            if cancelled is not None and cancelled.is_set():
                return Answer.UNANSWERED
        typed = os.read(0, 1024).decode(errors="replace")
    return answers.get(typed.strip().lower(), Answer.UNANSWERED)


class TerminalHost(Host):
    name = "terminal"
    confines_agent = True
    keeps_sessions = False

    def ask(self, call: Call, review: Review, *, offer_always: bool = False) -> Answer:
        return ask_on_terminal(review, offer_always=offer_always, cancelled=call.cancelled)

    def notify(self, session: Session, text: str) -> None:
        print(f"omd: {one_line(text)}", file=sys.stderr, flush=True)
