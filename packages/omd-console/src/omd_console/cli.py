"""What a subcommand works with."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omd_core import Home, OmdError

from .stamps import load_entry_points

if TYPE_CHECKING:
    from omd_core import App, Proposal, Review, Session


class Cli:
    """Plugins load on the first use of ``app`` or ``session``, and not before."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.home = Home.from_environment(environ)
        self._started = False

    @cached_property
    def app(self) -> App:
        from omd_core import App

        load_entry_points(self.home)
        return App(self.environ)

    @cached_property
    def session(self) -> Session:
        """A session on the terminal, in the current folder."""
        return self.session_at(Path.cwd())

    def session_at(self, folder: Path) -> Session:
        from .terminal import TerminalHost

        return self.start().open_session(TerminalHost(), folder)

    def start(self) -> App:
        """The app, after telling the user what earlier processes left behind."""
        from omd_core import one_line

        if not self._started:
            self._started = True
            for line in self.app.start():
                print(f"omd: {one_line(line)}", file=sys.stderr)
        return self.app

    def confirm(self, review: Review, *, yes: bool) -> None:
        """Show the review and return on a yes. With no terminal, only ``--yes`` is one."""
        from omd_core import Answer

        from .terminal import ask_on_terminal, has_terminal

        if yes or not has_terminal():
            print(review.as_text(), end="\n\n", file=sys.stderr)
        if not yes and not has_terminal():
            raise OmdError("There is no terminal to ask on. To agree to the above, pass --yes.")
        if not yes and ask_on_terminal(review) is not Answer.APPROVE:
            raise OmdError("Not approved; nothing changed.")

    def decide(self, proposal: Proposal, *, yes: bool, always: bool = False) -> Proposal:
        """Ask as ``confirm`` does about a proposal that this command prepared, and apply it."""
        from attrs import evolve

        from omd_core import Decider  # noqa: TID251

        title = proposal.review.title + ", always" * always
        try:
            self.confirm(evolve(proposal.review, title=title), yes=yes)
        except (OmdError, KeyboardInterrupt):
            self.app.proposals.discard(proposal, via="terminal")
            raise
        decider = self.app.shared(Decider)
        done = decider.approve(proposal, via="terminal", always=always, session=self.session)
        if done.status != "committed":
            raise OmdError(done.outcome())
        return done

    def print_json(self, value: object) -> None:
        from omd_core import visible

        text = json.dumps(value, indent=2, ensure_ascii=False, default=_unstructure)
        print(text if visible(text) == text else json.dumps(value, indent=2, default=_unstructure))

    def print_rows(
        self,
        rows: Sequence[Mapping[str, Any]],
        columns: Sequence[str],
        *,
        as_json: bool,
        empty: str,
    ) -> None:
        """A listing: whole rows as JSON for scripts, or ``columns`` as a table for people."""
        from .tables import table

        if as_json:
            self.print_json(rows)
        else:
            print(table(rows, columns) if rows else empty)

    def close(self) -> None:
        if "app" in vars(self):
            self.app.close()


def _unstructure(value: object) -> object:
    from omd_core import unstructure  # Imports attrs, which plain data does not need.

    return unstructure(value)
