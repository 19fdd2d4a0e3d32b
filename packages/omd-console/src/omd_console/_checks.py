"""The general checks for ``omd doctor``."""

from collections.abc import Iterator
from contextlib import suppress

from omd_core import (
    OmdError,
    Session,
    Workspace,
)
from omd_core.hooks import (
    omd_guards,
    omd_observers,
    omd_proposal_kinds,
    omd_services,
    omd_settings,
    omd_tools,
)

from ._trust.items import trust_items
from .hooks import omd_cli
from .records import Finding


def plugins(session: Session) -> Iterator[Finding]:
    app = session.app
    loaded = [plugin.name for plugin in app.plugins if plugin.status == "loaded"]
    yield Finding("ok", f"{len(loaded)} loaded: {', '.join(loaded)}")
    for plugin in app.plugins:
        if plugin.status == "broken":
            effect = " Every tool call is refused meanwhile." if plugin.guards else ""
            remedy = f"Reinstall {plugin.distribution}, or run `omd plugins disable {plugin.name}`."
            yield Finding("broken", f"{plugin.name}: {plugin.problem}.{effect}", remedy)
    # Loading these puts whatever is wrong with them in app.problems, which doctor prints.
    app.named(omd_cli)
    app.named(omd_services)
    app.named(omd_observers)
    app.named(omd_proposal_kinds)
    with suppress(OmdError):
        for guard in app.collect(omd_guards):
            guard.load()
    for tool in app.named(omd_tools).values():
        try:
            tool.definition()
        except Exception as error:
            app.report(f"the tool {tool.name}", error)


def settings(session: Session) -> Iterator[Finding]:
    app = session.app
    sections = app.named(omd_settings)
    findings = []
    for section in sections.values():
        try:
            app.settings.get(section.name, section.load())
        except OmdError as error:
            findings.append(Finding("broken", str(error), "Correct or remove that key."))
    for layer in app.settings.layers:
        for name in sorted(layer.values.keys() - sections.keys()):
            remedy = (
                f"Install its package or correct the name. Known: {', '.join(sorted(sections))}."
            )
            findings.append(Finding("note", f"{layer.source}: no plugin reads {name!r}", remedy))
    for name in app.settings.get("plugins", dict[str, bool]):
        if not any(plugin.is_named(name) for plugin in app.plugins):
            text = f"plugins.{name} switches no installed plugin"
            findings.append(Finding("note", text, "Correct the name; `omd plugins` lists them."))
    yield from findings or [Finding("ok", f"valid ({app.home.config})")]


def ledger(session: Session) -> Iterator[Finding]:
    app = session.app
    verdict = app.ledger.query("PRAGMA quick_check(1)")[0][0]
    if verdict == "ok":
        yield Finding("ok", str(app.home.ledger))
    else:
        yield Finding("broken", f"{app.home.ledger}: {verdict}", "Restore it from a backup.")
    try:
        with app.ledger.transaction():
            pass
    except OmdError as error:
        yield Finding("broken", str(error))
    if pending := app.proposals.having("pending"):
        yield Finding("note", f"Proposals waiting: {len(pending)}", "Run `omd proposals list`.")


def blobs(session: Session) -> Iterator[Finding]:
    ledger, lost = session.app.ledger, []
    for key in (keys := sorted(ledger.blob_keys())):
        try:
            ledger.get_blob(key)
        except (OmdError, OSError) as error:
            lost.append(str(error).removesuffix(" See `omd doctor`."))
    remedy = (
        "Restore it from a backup. Storing the same content again repairs it too: "
        "`omd trust remove` and `add` for a project's files, `omd eval snapshot` for a setup's."
    )
    yield from (Finding("broken", text, remedy) for text in lost[:10])
    yield Finding("note" if lost else "ok", f"{len(keys) - len(lost)} of {len(keys)} are whole")


def trust(session: Session) -> Iterator[Finding]:
    workspace = session.workspace
    if (now := Workspace.at(workspace.folder)) != workspace:
        text = f"Git now puts this folder in {now.repository}; it stays in {workspace.repository}"
        yield Finding("note", text, "If you changed .git yourself, run `omd trust detach`.")
    items = trust_items(session.app, workspace)
    for item in items:
        state = "was declined" if item.declined else "waits for review"
        yield Finding("note", f"The {item.kind} {item.name} {state}", "Run `omd trust add`.")
    if not items:
        yield Finding("ok", f"Nothing in {workspace.root} waits for review")
