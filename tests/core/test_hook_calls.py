"""pluggy's options work as its manual says, and a failure stays with its plugin."""

import asyncio

import pytest

from omd_core import (
    Guard,
    Observer,
    OmdError,
    Service,
    Tool,
    ToolFinished,
    Verdict,
    hookimpl,
    hooks,
)


def offering(name, **options):
    class Plugin:
        @hookimpl(**options)
        def omd_services(self):
            yield Service(name, dict)

    return Plugin()


def wrapping(around, hook="omd_services", style="wrapper"):
    class Plugin:
        @hookimpl(specname=hook, **{style: True})
        def any_name(self):
            return (yield from around())

    return Plugin()


def names(machine, **plugins):
    with machine.app(**plugins) as app:
        return [service.name for service in app.collect(hooks.omd_services)], app.problems


def test_tryfirst_runs_first_and_trylast_last(machine):
    found, _ = names(
        machine,
        a=offering("last", trylast=True),
        b=offering("plain"),
        c=offering("first", tryfirst=True),
    )

    assert (found[0], found[-2], found[-1]) == ("first", "plain", "last")


def test_a_wrapper_changes_what_the_others_yielded(machine):
    def only_mine():
        groups = yield
        return [[service for service in group if service.name == "mine"] for group in groups]

    assert names(machine, a=offering("mine"), b=wrapping(only_mine)) == (["mine"], {})


def test_an_old_style_wrapper_can_force_the_result(machine):
    def replace():
        (yield).force_result([[Service("forced", dict)]])

    with machine.app(a=wrapping(replace, style="hookwrapper")) as app:
        assert list(app.named(hooks.omd_services)) == ["forced"]


def fails_before():
    raise RuntimeError("early")
    yield


def fails_after():
    yield
    raise RuntimeError("late")


def returns_nonsense():
    yield
    return [["text"]]


def yields_twice():
    yield
    yield


@pytest.mark.parametrize("around", [fails_before, fails_after, returns_nonsense, yields_twice])
def test_a_failing_wrapper_is_reported_and_changes_nothing(machine, around):
    found, problems = names(machine, a=offering("mine"), shaky=wrapping(around))

    assert "mine" in found
    assert list(problems) == ["omd_services of the plugin shaky"]


def test_an_old_style_wrapper_that_forces_nonsense_changes_nothing(machine):
    def nonsense():
        (yield).force_result([1])

    found, problems = names(machine, a=offering("mine"), b=wrapping(nonsense, style="hookwrapper"))

    assert "mine" in found and list(problems) == ["omd_services of the plugin b"]


@pytest.mark.parametrize("style", ["wrapper", "hookwrapper"])
def test_a_wrapper_cannot_hide_that_a_guard_plugin_failed(machine, style):
    class Broken:
        @hookimpl
        def omd_guards(self):
            raise RuntimeError("no rules")

    def swallow():
        try:
            (yield).force_result([])
        except OmdError:
            return []

    app = machine.app(a=Broken(), b=wrapping(swallow, "omd_guards", style))

    with app, pytest.raises(OmdError, match="no rules"):
        app.named(hooks.omd_guards)


def test_a_package_declares_a_hook_that_another_implements(machine):
    machine.install(
        "owner",
        """
from collections.abc import Iterable
import sys
from omd_core import CliCommand, hookimpl, hookspec

@hookspec
def omd_colours(app) -> Iterable[str]: ...

def configure(parser): ...
def run(args, cli): print(cli.app.collect(omd_colours))

@hookimpl
def omd_cli():
    yield CliCommand("colours", "Lists them.", lambda: sys.modules[__name__])
""",
    )
    points = next(machine.folder.rglob("*owner*/entry_points.txt"))
    points.write_text(points.read_text() + points.read_text().replace("plugins", "hookspecs"))
    source = "from omd_core import hookimpl\n@hookimpl\ndef omd_colours(): yield 'teal'"
    machine.install("painter", source)

    assert machine.run("colours").out == "['teal']\n"


def test_an_observer_of_a_misspelt_event_is_refused_when_it_loads(machine):
    class Plugin:
        @hookimpl
        def omd_observers(self):
            yield Observer("typo", ("turn.ended",), dict)

    with machine.app(typo=Plugin()) as app:
        assert "typo" not in app.named(hooks.omd_observers)
        assert "'turn.ended' is not a session event" in "".join(app.problems.values())


def test_tools_guards_and_observers_may_be_async(machine, host):
    seen = []

    async def echo(arguments, call):
        await asyncio.sleep(0)
        return arguments["text"]

    async def judge(session, request):
        return Verdict("deny", "Not that.") if request.arguments["text"] == "bad" else None

    async def observe(session, event):
        seen.append(event.text)

    class Plugin:
        @hookimpl
        def omd_tools(self):
            yield Tool("echo", "Echoes.", lambda: echo, schema={"type": "object"})

        @hookimpl
        def omd_guards(self):
            yield Guard("picky", lambda: judge)

        @hookimpl
        def omd_observers(self):
            yield Observer("watcher", (ToolFinished,), lambda: observe)

    with machine.app(waiting=Plugin()) as app:
        session = app.open_session(host, machine.workspace)
        said = [session.call_tool("echo", {"text": text}).text for text in ("good", "bad")]

    assert said == seen == ["good", "Not that."]


def test_a_plugin_can_ask_for_approval_but_not_give_it(app):
    names = {name for part in (app, app.proposals, app.decisions) for name in dir(part)}

    assert "apply" in names
    assert names.isdisjoint({"approve", "grant", "undo"})
