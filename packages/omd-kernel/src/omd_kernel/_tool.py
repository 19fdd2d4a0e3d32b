"""The ``kernel`` tool."""

import attrs

from omd_core import Call, OmdError, ToolResult, describe

from ._kernels import Language, slots

MAX_CODE_CHARACTERS = 1_000_000
MAX_SECONDS = 3600


@attrs.frozen
class Arguments:
    language: Language
    code: str = ""
    reset: bool = describe("Forget all variables first.", default=False)
    timeout: float = describe("Seconds until the cell is interrupted.", default=600.0)


def run(arguments: Arguments, call: Call) -> ToolResult:
    """Run a cell in a persistent kernel, in the same sandbox as the shell. Returns what it printed
    and its last expression. Top-level variables persist and top-level await works. Call any other
    tool with tool(name, args) (JavaScript: await it); that returns the tool's data, or its text if
    it has none, and raises if it fails. JavaScript loads modules with require or await import().
    """
    if not arguments.code.strip() and not arguments.reset:
        raise OmdError("Give code to run, or reset: true.")
    if len(arguments.code) > MAX_CODE_CHARACTERS:
        raise OmdError(f"A cell may have up to {MAX_CODE_CHARACTERS:,} characters.")
    if not 0 < arguments.timeout <= MAX_SECONDS:
        raise OmdError(f"timeout must be above 0 and at most {MAX_SECONDS} seconds.")
    slot = call.session.shared(slots)[arguments.language]
    with slot.turn(call, arguments.timeout):
        if arguments.reset:
            slot.reset()
        if not arguments.code.strip():
            return ToolResult("The kernel was reset.")
        kernel, notice = slot.ready()
        outcome = kernel.execute(arguments.code, call, arguments.timeout)
        if not kernel.alive:
            slot.reset()
    text = "\n".join(filter(None, (notice, outcome.text)))
    return ToolResult(text or "(no output)", is_error=outcome.is_error)
