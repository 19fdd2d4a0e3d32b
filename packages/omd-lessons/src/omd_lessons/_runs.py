"""What a shell call was for, what it set up first, and whether it really passed."""

import re
from functools import lru_cache

import attrs

from omd_contracts.turns import ToolCall
from omd_sandbox import shell

from ._watched import FAILURE

Argv = tuple[str, ...]

# Programs for looking around and moving files, and wrappers, whose command is listed by itself.
_EVERYDAY = frozenset(
    str.split(
        "[ : awk basename cat cd chmod cmp command cp cut date diff dirname du echo env exit "
        "export false fd file find git grep head jq kill ln ls mkdir mv nice nl nohup printenv "
        "printf ps pwd rg rm sed set sleep sort source . stat tail tee test time timeout touch tr "
        "tree true type uname uniq unset wc which xargs"
    )
)
_PREPARING = re.compile(r"(cp|ln|mkdir|chmod|touch|rm|git (submodule|lfs|config|fetch)) ")
_RUNNER = re.compile(
    r"((uv|poetry|pipenv|pdm|hatch) run|(bundle|pnpm|npm) exec|npx|uvx|python( -[a-zA-Z])* -m"
    r"|(python|bash|sh|node)(?= [^-])|(npm|pnpm|yarn|bun)( run)?(?= (test|build|lint|check))) "
)
_REWRITING = re.compile(
    r"git (-C \S+ )?(checkout|switch|stash|apply|am|pull|merge|rebase|reset|restore|revert|"
    r"cherry-pick|mv|rm)\b|patch\b|perl -\w*i|(black|isort|rustfmt|ruff format|(cargo|go) fmt|"
    r"gofmt)\b(?!.*--check)|.* (--fix|--write|--update\w*|--snapshot-update|format|fmt|fix)( |$)"
    r"|(jest|vitest).* -u"
    r"|(npm|pnpm|yarn|bun|uv|poetry|cargo|go) (add|get|mod|(i|install) .*(?<= )\w)"
)
_LOOKING_AFTERWARDS = re.compile(r"((&&|;) *(git (status|diff)|ls|cat|echo)\b[^;&|'\"\n]*)+$")
_WRITING_CODE = re.compile(r"write|open\(.*['\"][wa]")
_CAUSE = re.compile(
    r"\w*(Error|Exception)\b.*:|error\b|not (found|set)|no such|no module|missing|denied|must|"
    r"requir|refused|unknown|cannot|错误|失败",
    re.IGNORECASE,
)
_NOT_A_CAUSE = re.compile(
    r"[=_\-\[!]|raise |ImportError: Failed to import test|"
    r"File \"|FAILED \(|ERROR:? (\w+ \(|collecting)|make.*\*\*\*"
)


@attrs.frozen
class Run:
    """``work`` has the programs that do a job, as typed, and ``setting`` what they ran under."""

    work: tuple[Argv, ...]
    setting: frozenset[str]
    preparations: tuple[Argv, ...]
    rewrites_source: bool


@lru_cache(maxsize=256)
def run_of(command: str) -> Run:
    work, setting, preparations, rewrites = [], set(), [], False
    for each in shell.invocations(command):
        argv, program = each.command.argv, each.program
        setting |= {f"{one.name}={one.value.value}" for one in each.command.assignments}
        if program in ("export", "env"):
            setting |= {word for word in argv[1:] if re.match(r"\w+=", word)}
        if program in ("cd", "source", ".", "unset"):
            setting.add(" ".join(argv))
        line = " ".join(bare(argv))
        is_inline = not argv[1:] or bool({"-c", "-e", "-"}.intersection(argv[1:2]))
        if re.fullmatch(r"python[\d.]*|node|ruby|perl|(ba)?sh", program or "") and is_inline:
            rewrites |= bool(_WRITING_CODE.search(command))
        elif _REWRITING.match(line):
            rewrites = True
        elif _PREPARING.match(line):
            preparations.append(argv)
        elif program and program not in _EVERYDAY and not _only_asks(argv):
            work.append(argv)
    return Run(tuple(work), frozenset(setting), tuple(preparations), rewrites)


def _only_asks(argv: Argv) -> bool:
    asks = {"--help", "-h", "--version", "-V", "--collect-only", "--dry-run", "--list"}
    return bool(asks.intersection(argv)) or argv[1:2] in (("list",), ("show",), ("help",))


def bare(argv: Argv) -> Argv:
    """The command without its folder and what merely starts it: ``uv run pytest`` is ``pytest``."""
    while argv:
        name = re.sub(r"^(python|pip)[\d.]+$", r"\1", argv[0].rpartition("/")[2])
        argv = (name, *argv[1:])
        runner = _RUNNER.match(" ".join(argv))
        if not runner:
            break
        argv = argv[runner[0].count(" ") :]
    return argv


def goal(argv: Argv) -> str:
    """The program and its subcommand, such as ``make test``."""
    program, *rest = bare(argv) or ("",)
    return " ".join([program, *(w for w in rest[:1] if re.fullmatch(r"[a-z][\w:-]*", w))])


def passed(call: ToolCall) -> bool | None:
    """``None`` if it did not finish. Where a pipe hides the exit code, the output decides."""
    if not call.command:
        return not call.is_error
    if call.exit_code is None:
        return None
    looks_failed = FAILURE.search(call.output) is not None
    if not looks_failed and "$" not in call.command:
        return call.exit_code == 0
    script, code = shell.unmasked(shell.parse(call.command), call.exit_code, call.output)
    is_hidden = any(len(each.stages) > 1 for each in script.pipelines) or any(
        each.then in (";", "||") for each in script.pipelines[:-1]
    )
    if code == 0 and is_hidden and run_of(call.command).work:
        return not looks_failed
    return code == 0


def error_line(output: str) -> str:
    """The line that most likely says why a command failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if not _NOT_A_CAUSE.match(line)] or lines or [""]
    return next((line for line in telling if _CAUSE.search(line)), telling[-1])[:160]


def shown(call: ToolCall) -> str:
    """The command as a person would write it down: one line, without ``2>&1 | tail``."""
    if not call.command:
        # A command that writes a file of secrets is not recorded.
        return f"write {call.changed[0]}" if call.changed else f"{call.name} {path_of(call)}"
    text = re.sub(r"\s*2>&1|\s*\|\s*(tail|head)\b[^;&|]*|;\s*echo [^;&|]*$", " ", call.command)
    text = _LOOKING_AFTERWARDS.sub("", text) or text
    return " ".join(text.replace("\n", "; ").split())[:200]


def path_of(call: ToolCall) -> str:
    return str(call.arguments.get("file_path") or call.arguments.get("path") or "")
