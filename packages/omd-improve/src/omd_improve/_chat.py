"""``/omd-improve``."""

import shlex
from argparse import ArgumentError, ArgumentParser

import attrs

from omd_contracts.wording import for_the_chat
from omd_core import Call, OmdError, Session

from ._cli import add_options
from ._planning import Wish, make_plan
from ._proposal import propose_run, stop_run
from ._results import as_text
from ._store import Store

_USAGE = """\
/omd-improve                     learn a skill for this repository, or go on with a stopped run
/omd-improve skill:NAME | FILE   revise a skill or an instruction file
/omd-improve show [RUN], /omd-improve stop [RUN]
Options: --suite SUITE, --trials N, --tokens N, --reflect-model ID"""


def command(session: Session, text: str) -> str:
    parser = ArgumentParser(add_help=False, exit_on_error=False, allow_abbrev=False)
    add_options(parser)
    try:
        given, words = parser.parse_known_args(shlex.split(text))
    except (ArgumentError, ValueError) as error:
        raise OmdError(f"{error}\n{_USAGE}") from None
    match words:
        case ["help" | "--help"]:
            return _USAGE
        case ["show" | "--show", *run] if not run[1:]:
            found = Store(session.app).named(session.workspace.root, *run)
            shown = attrs.evolve(found, note=for_the_chat(session.app, found.note))
            return as_text(shown, "/omd-proposals")
        case ["stop" | "--stop", *run] if not run[1:]:
            return f"Stopping {stop_run(session, *run).id}. The same command goes on with it."
    if words[1:] or any(word.startswith("--") for word in words):
        raise OmdError(_USAGE)
    given.target = "".join(words)
    proposal = propose_run(session, make_plan(session, Wish.of(given)))
    proposal = session.app.proposals.apply(Call(session), proposal.id)
    started = proposal.status == "committed"
    return proposal.outcome() + " To follow it: /omd-improve show" * started
