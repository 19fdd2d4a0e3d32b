"""What ``omd doctor`` says about other agents' files."""

from collections import Counter
from collections.abc import Iterator

from omd_console.records import Finding
from omd_contracts.mcp import McpServer
from omd_core import Session

from ._library import KINDS, Found, Library, distinct

_CORRECT = "Correct that file."


def check(session: Session) -> Iterator[Finding]:
    app, workspace = session.app, session.workspace
    library, trusted = app.shared(Library), app.trust.is_trusted(workspace)
    sources: dict[str, Counter[str]] = {}
    findings: list[Finding] = []
    for kind in KINDS:
        shelves = library.shelves(workspace, kind)
        for scan, _ in shelves:
            findings += [Finding("note", text, _CORRECT) for text in scan.errors]
            findings += [Finding("note", text) for text in scan.notes]
            findings += [
                Finding("note", f"Not enforced here: {text}") for text in scan.restrictions
            ]
        present = distinct(shelves, kind)
        findings += _namesakes(present) if kind in ("skills", "commands", "agents") else ()
        for found in present:
            level = f"{found.agent} ({'project' if found.in_project else 'user'})"
            label = "MCP servers" if kind == "servers" else kind
            sources.setdefault(level, Counter())[label] += len(found.item) if kind == "hooks" else 1
            if kind == "servers":
                findings += _server_findings(session, found)
            elif kind == "rules" and found.in_project and not (found.item.always or trusted):
                text = f"The rule {found.source} waits until this repository is trusted"
                findings.append(Finding("note", text, "Run `omd trust add`."))
    known = {
        f"{agent}{kind}" for agent in library.adapters for kind in ("", *(f".{k}" for k in KINDS))
    }
    for name in sorted(set(library.settings.ignore) - known):
        remedy = f"Use one of {', '.join(library.adapters)}, alone or with .{', .'.join(KINDS)}."
        findings.append(Finding("note", f"interop.ignore: nothing is called {name!r}", remedy))
    if (workspace.root / ".claude-plugin/plugin.json").exists():
        text = "This project is a Claude Code plugin. As there, only an installed copy loads"
        findings.append(
            Finding("note", text, "Install it in Claude Code, or link it into ~/.claude/skills.")
        )
    for level, counts in sorted(sources.items()):
        yield Finding("ok", f"{level}: {', '.join(f'{k} {n}' for k, n in counts.items())}")
    if not sources and not any(finding.remedy == _CORRECT for finding in findings):
        yield Finding("ok", f"Nothing found for {', '.join(library.adapters)}")
    yield from dict.fromkeys(findings)


def _namesakes(present: list[Found]) -> Iterator[Finding]:
    sources: dict[str, list[str]] = {}
    for found in present:
        sources.setdefault(found.item.name, []).append(found.source)
    for name, places in sources.items():
        if len(places) > 1:
            text = f"Only one {name} is used, of these: {'; '.join(places)}"
            yield Finding("note", text, "Rename one to use both.")


def _server_findings(session: Session, found: Found) -> Iterator[Finding]:
    server: McpServer = found.item.server
    subject = f"The MCP server {server.name} ({found.source})"
    if unset := sorted(server.unset(session.app.environ)):
        remedy = "Export them before starting omd."
        yield Finding("note", f"{subject} needs unset variables: {', '.join(unset)}", remedy)
    if server.problem:
        yield Finding("note", f"{subject}: {server.problem}")
