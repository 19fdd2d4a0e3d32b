"""One question to a model, with no tools."""

from collections.abc import Mapping
from typing import Any, Protocol

import attrs

from omd_core import ServiceKey, Session


@attrs.frozen
class Question:
    """``provider`` and ``model`` default to those that the user chose.

    ``max_characters`` limits the answer alone: the model may think for up to ``seconds`` first.
    """

    system: str
    text: str
    provider: str = ""
    model: str = ""
    max_characters: int = 100_000
    seconds: float = 120


@attrs.frozen
class Completion:
    """The answer, the harness's count of tokens, and the model that answered."""

    text: str
    usage: Mapping[str, Any]
    provider: str
    model: str


class Completer(Protocol):
    def complete(self, session: Session, question: Question) -> Completion:
        """Works in any session, a terminal's too. A failure or no answer is an ``OmdError``."""


COMPLETIONS = ServiceKey[Completer]("completions", "omd-dsh")
