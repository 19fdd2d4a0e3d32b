"""Lets a person at a terminal open and pick skills before approving them."""

import sys

import attrs

from omd_console.cli import Cli
from omd_console.overview import in_full, parse_choice
from omd_console.terminal import has_terminal, page
from omd_core import Answer, Call, Job, OmdError, Review

from .records import Installation
from .review import items_of, review_of
from .shelf import Shelf


def review_for(cli: Cli, shelf: Shelf, plan: Installation) -> Review:
    return review_of(Job(cli.app, cli.session.workspace, {}, cli.session), shelf, plan)


def agreed(
    cli: Cli, shelf: Shelf, plan: Installation, *, yes: bool, trying: bool = False
) -> Installation:
    """The part of ``plan`` that the user said yes to. Raises if there is none."""
    while plan.swaps:
        review, items = review_for(cli, shelf, plan), items_of(shelf, plan)
        if trying:
            first = "First try it: its scripts may run in sandboxed trials. Installing comes after."
            review = attrs.evolve(
                review, title=f"Try: {review.title}", warnings=(first, *review.warnings)
            )
        if yes or not has_terminal() or not plan.swaps[0].new.files:
            cli.confirm(review, yes=yes)
            return plan
        reply = cli.session.host.pick(Call(cli.session), review, [item.line for item in items])
        if reply is Answer.APPROVE:
            return plan
        if isinstance(reply, Answer):
            break
        try:
            verb, chosen = parse_choice(items, reply)
        except OmdError as error:
            cli.session.notify(str(error))
            continue
        if verb == "open":
            page(in_full(chosen), sys.stderr)
            continue
        names = {item.name for item in chosen}
        kept = tuple(swap for swap in plan.swaps if (swap.name in names) == (verb == "accept"))
        plan = attrs.evolve(plan, swaps=kept)
        if verb == "accept" and kept:
            return plan
    raise OmdError("Not approved; nothing changed.")
