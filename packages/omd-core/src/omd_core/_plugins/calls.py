"""Calls hooks through pluggy, so that one plugin's failure never costs the others."""

import re
from collections.abc import Callable, Generator, Iterable
from typing import Any

import pluggy

from .._base.errors import OmdError, explain
from .._base.markers import is_strict

Report = Callable[[str, BaseException], None]


class Yielded(list[Any]):
    """The records of one plugin. A wrapper receives a list of these."""

    plugin: str


def isolate(impl: pluggy.HookImpl, spec: Callable[..., object], report: Report) -> None:
    """Make ``impl`` report its failure and add nothing, or raise if the hook is strict."""
    function: Callable[..., Any] = impl.function
    # By name, so that declaring a hook need not import its record class.
    kind = re.findall(r"\w+", str(spec.__annotations__.get("return", "object")))[-1]

    def fail(error: BaseException) -> None:
        where = f"{spec.__name__} of the plugin {impl.plugin_name}"
        report(where, error)
        if is_strict(spec):
            raise OmdError(f"{where} failed: {explain(error)}") from error

    def checked(found: Iterable[object] | None) -> Yielded:
        records = Yielded(found or ())
        records.plugin = getattr(found, "plugin", impl.plugin_name)
        for wrong in {type(record) for record in records}:
            if kind not in (base.__name__ for base in wrong.__mro__):
                raise OmdError(f"yielded {wrong.__name__}, not {kind}")
        return records

    def plain(*arguments: object) -> Yielded:
        try:
            return checked(function(*arguments))
        except (Exception, SystemExit) as error:
            fail(error)
            return Yielded()

    def wrapper(*arguments: object) -> Generator[None, Any, Any]:
        try:
            next(running := function(*arguments))
        except (Exception, SystemExit) as error:
            fail(error)
            return (yield)
        results = yield
        outcome = pluggy.Result.from_call(results.copy)  # What an old-style wrapper is given.
        try:
            try:
                running.send(outcome if old_style else list(results))
            except StopIteration as done:
                return list(map(checked, outcome.get_result() if old_style else done.value))
            raise OmdError("yielded twice")
        except (Exception, SystemExit) as error:
            fail(error)
            return results

    old_style, wraps = impl.hookwrapper, impl.wrapper or impl.hookwrapper
    impl.function = wrapper if wraps else plain  # type: ignore[misc]
    impl.wrapper, impl.hookwrapper = wraps, False  # type: ignore[misc]


def by_name(groups: list[list[Any]], spec: Callable[..., object], report: Report) -> dict[str, Any]:
    """Every record under its name. A name that two plugins claim stays with the first."""
    records: dict[str, Any] = {}
    owners: dict[str, str] = {}
    for group in groups:
        owner = getattr(group, "plugin", "a wrapper")
        for record in group:
            if (name := record.name) not in records:
                records[name], owners[name] = record, owner
                continue
            clash = OmdError(f"{owners[name]} and {owner} both claim {name!r}")
            if is_strict(spec):
                raise clash
            report(f"{spec.__name__} {name}", clash)
    return records
