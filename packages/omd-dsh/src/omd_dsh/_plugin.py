"""Entry point: describes the harness host without importing it."""

from collections.abc import Iterator

from omd_console.records import Check, CliCommand, SetupStep
from omd_contracts.capabilities import CapabilitySource
from omd_contracts.commands import Command
from omd_contracts.harness import BridgeMethod, HarnessPatch
from omd_contracts.session_events import (
    ApprovalAsked,
    AssistantMessage,
    QuestionAsked,
    SkillLoaded,
    TurnEnded,
    TurnStarted,
    UserMessage,
)
from omd_core import (
    ContextSource,
    Guard,
    Observer,
    ProposalKind,
    Service,
    Session,
    SessionEnded,
    SessionStarted,
    SettingsSection,
    Tool,
    ToolFinished,
    hookimpl,
    lazy,
)


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    summary = "Open the web UI in this folder"
    yield CliCommand("web", summary, lazy("omd_dsh._cli.web"), default=True)
    summary = "Do one task, print the answer and exit"
    yield CliCommand("headless", summary, lazy("omd_dsh._cli.headless"))
    summary = "Serve an editor over the Agent Client Protocol"
    yield CliCommand("acp", summary, lazy("omd_dsh._cli.acp"))
    yield CliCommand("model", "Show or choose the model", lazy("omd_dsh._cli.model"))
    summary = "Run the harness's own command line"
    yield CliCommand("dsh", summary, lazy("omd_dsh._cli.dsh"), passthrough=True)
    yield CliCommand("config", "Print the composed configuration", lazy("omd_dsh._cli.config"))
    yield CliCommand("usage", "Sum tokens by day, model and project", lazy("omd_dsh._cli.usage"))


@hookimpl
def omd_harness_patches() -> Iterator[HarnessPatch]:
    from ._rows import patches
    from ._sandbox import patch

    yield from patches()
    yield patch()


@hookimpl
def omd_guards() -> Iterator[Guard]:
    tools = ("read", "read_image", "write", "edit", "str_replace_editor", "grep", "glob", "present")
    yield Guard("file-tools", lazy("omd_dsh._file_guard:judge"), tools)


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = "Ask for a path, Git hook or Git setting that the sandbox denied."
    yield Tool("sandbox_control", summary, lazy("omd_dsh._access.tool:run"))


@hookimpl
def omd_proposal_kinds() -> Iterator[ProposalKind]:
    yield ProposalKind("sandbox", lazy("omd_dsh._access.paths:OpenPaths"))
    yield ProposalKind("git-file", lazy("omd_dsh._access.git:WriteGitFile"))


@hookimpl
def omd_bridge_methods() -> Iterator[BridgeMethod]:
    for name in ("describe", "prefix", "search", "read_refusal", "begin_write", "end_write"):
        yield BridgeMethod(f"sandbox.{name}", lazy(f"omd_dsh._sandbox:{name}"))
    yield BridgeMethod("door.rules", lazy("omd_dsh._door:rules"))
    yield BridgeMethod("offering.rules", lazy("omd_dsh._offering:rules"))
    yield BridgeMethod("offering.offer", lazy("omd_dsh._offering:offer"))
    yield BridgeMethod("skills.shorten", lazy("omd_dsh._skill_list:shorten"))
    yield BridgeMethod("visitor.identify", lazy("omd_dsh._visitors:identify"))
    yield BridgeMethod("visitor.remember", lazy("omd_dsh._visitors:remember"))
    yield BridgeMethod("chat.status", lazy("omd_dsh._chat_status:status"))
    yield BridgeMethod("browser.open", lazy("omd_dsh._desktop:open_browser"))


@hookimpl
def omd_setup() -> Iterator[SetupStep]:
    yield SetupStep("profiles", lazy("omd_dsh._profiles:setup"))


@hookimpl
def omd_checks() -> Iterator[Check]:
    for name in ("harness", "profiles", "model"):
        yield Check(name, lazy(f"omd_dsh._checks:{name}"))
    yield Check("sandbox", lazy("omd_dsh._sandbox:check"))


@hookimpl(tryfirst=True)  # So that other observers find an event in the turn record.
def omd_observers() -> Iterator[Observer]:
    entries = (UserMessage, AssistantMessage, SkillLoaded, ToolFinished)
    bounds = (TurnStarted, TurnEnded)
    yield Observer("turns", entries + bounds, lazy("omd_dsh._turns.recorder:observe"))
    yield Observer("turns-end", (SessionEnded,), lambda: _end_turns)
    yield Observer("dsh-reminders", (TurnStarted, TurnEnded), lazy("omd_dsh._reminders:remind"))
    outcomes = lazy("omd_dsh._chat.outcomes:observe")
    yield Observer("dsh-outcomes", (SessionStarted, ToolFinished), outcomes)
    yield Observer("sandbox-denials", (ToolFinished,), lazy("omd_dsh._access.denials:explain"))
    yield Observer("sandbox-limits", (SessionStarted,), lambda: _report_limits)
    events = (TurnStarted, TurnEnded, ApprovalAsked, QuestionAsked)
    yield Observer("dsh-desktop", events, lazy("omd_dsh._desktop:observe"))


@hookimpl
def omd_context() -> Iterator[ContextSource]:
    yield ContextSource("dsh-outcomes", lazy("omd_dsh._chat.outcomes:news"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("harness", lazy("omd_dsh._door:HarnessSettings"))
    yield SettingsSection("turns", lazy("omd_dsh._turns.store:TurnSettings"))
    yield SettingsSection("sandbox", lazy("omd_sandbox:SandboxSettings"))
    yield SettingsSection("notifications", lazy("omd_dsh._desktop:NotificationSettings"))


@hookimpl
def omd_commands(session: Session) -> Iterator[Command]:
    if session.host.name == "dsh":
        summary = "Show new notices from oh-my-dsh"
        yield Command("omd-notice", summary, lazy("omd_dsh._host:notice_command"))


@hookimpl
def omd_capabilities(session: Session) -> Iterator[CapabilitySource]:
    from ._capabilities import built_in, live

    if session.host.name == "dsh":
        yield CapabilitySource("harness", lambda: live(session))
    elif session.host.name == "terminal":
        yield CapabilitySource("harness", lambda: built_in(session))


@hookimpl
def omd_services() -> Iterator[Service]:
    yield Service("turns", lazy("omd_dsh._turns.recorder:Recorder"))
    yield Service("completions", lazy("omd_dsh._completions:Completions"))
    yield Service("trials", lazy("omd_dsh._trials:Runner"))


def _end_turns(session: Session, event: SessionEnded) -> None:
    if session.host.reports_calls:  # A command in the terminal need not load the recorder.
        from ._turns.recorder import observe

        observe(session, event)


def _report_limits(session: Session, _event: SessionStarted) -> None:
    if session.host.name == "dsh" and not session.parent:
        from ._access.denials import report_limits

        report_limits(session)
