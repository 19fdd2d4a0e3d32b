"""A host for in-process tests, standing in for the person who answers."""

from omd_core import Answer, Call, Host, Review, Session


class ScriptedHost(Host):
    """Gives ``answer`` to every question, and keeps what it was shown."""

    name = "scripted"
    reports_calls = True
    confines_agent = True

    def __init__(self, answer: Answer = Answer.APPROVE) -> None:
        self.answer = answer
        self.reviews: list[Review] = []
        self.notices: list[str] = []

    def ask(self, call: Call, review: Review, *, offer_always: bool = False) -> Answer:
        self.reviews.append(review)
        return self.answer

    def notify(self, session: Session, text: str) -> None:
        self.notices.append(text)
