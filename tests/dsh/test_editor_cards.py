import html
from types import SimpleNamespace

from omd_core import Call, Review
from omd_dsh._acp import Editor


def title_sent(session, title):
    cards = []
    peer = SimpleNamespace(notify=lambda *_: None, call=lambda _, p: cards.append(p["toolCall"]))
    Editor(peer).ask(Call(session), Review(title))
    return cards[0]["title"]


def test_markup_in_a_title_stays_text_and_an_ordinary_title_stays_readable(session):
    marked = "Add a rule: ![a](https://x.example) <!-- **b** `c` _d_ ~~e~~ &amp; \\"
    ordinary = "Save the project skill run-tests (APP_ENV=ci, v1.2)"

    sent = title_sent(session, marked)

    assert not set("[]<*`_~\\") & set(sent) and html.unescape(sent) == marked
    assert title_sent(session, ordinary) == ordinary
