"""MCP definitions, and the ``mcp`` service that starts them."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol

import attrs

from omd_core import MASK, ServiceKey, Session, redact_data

from .secrets import redact_argv

Lookup = Callable[[str, str | None], str]
"""``lookup(variable, default)`` gives a variable's value; with no default it must be set."""


def literal(text: str, lookup: Lookup) -> str:
    """The default ``expand``, for a source that has no variables."""
    return text


@attrs.frozen
class McpServer:
    """An inert definition. Strings are as their source wrote them, and may hold secrets.

    ``expand(text, lookup)`` applies the source's variable dialect at activation; with a
    recording ``lookup`` it tells which variables would be read. ``dialect`` names it for the
    digest. ``pass_env`` names variables handed on unchanged; ``env_headers`` maps a header to
    a variable. ``pinned`` is a digest of the workspace files the definition names. Of two
    with one name, the lower ``rank`` wins. ``problem`` says why it cannot be started.
    """

    name: str
    source: str
    transport: Literal["stdio", "http", "sse", "http-or-sse"] = "stdio"
    command: str = ""
    args: tuple[str, ...] = attrs.field(default=(), repr=False)
    cwd: str = ""
    env: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    pass_env: tuple[str, ...] = ()
    env_file: str = ""
    url: str = attrs.field(default="", repr=False)
    headers: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    env_headers: Mapping[str, str] = attrs.field(factory=dict)
    bearer_token_env: str = ""
    oauth: Mapping[str, object] | None = attrs.field(default=None, repr=False)
    include_tools: tuple[str, ...] | None = None
    exclude_tools: tuple[str, ...] = ()
    startup_seconds: float | None = None
    call_seconds: float | None = None
    summary: str = ""
    scope: Literal["user", "project"] = "user"
    rank: int = 400
    pinned: str = ""
    problem: str = ""
    dialect: str = "literal"
    expand: Callable[[str, Lookup], str] = attrs.field(default=literal, eq=False, repr=False)

    def variables(self) -> dict[str, bool]:
        """The names that starting would read, and whether each must be set. No value is read."""
        needed = dict.fromkeys([*self.pass_env, *self.env_headers.values()], False)
        if self.bearer_token_env:
            needed[self.bearer_token_env] = True

        def record(name: str, default: str | None) -> str:
            needed[name] = needed.get(name, False) or default is None
            return ""

        texts = (self.command, *self.args, self.cwd, self.env_file, self.url)
        values = (*self.env.values(), *self.headers.values(), *(self.oauth or {}).values())
        for text in (*texts, *(value for value in values if isinstance(value, str))):
            self.expand(text, record)
        return needed

    def unset(self, environ: Mapping[str, str]) -> list[str]:
        """The variables that it needs and ``environ`` lacks."""
        return [name for name, needed in self.variables().items() if needed and name not in environ]


class McpService(Protocol):
    def allow_always(self, session: Session, server: McpServer) -> list[str]:
        """Start the server once, pin its tools and grant it. Returns the tools' names.

        Only for a command that the user typed to connect this very server.
        """

    def forget(self, session: Session, server: McpServer) -> None:
        """Withdraw that grant."""

    def probe(self, session: Session, server: McpServer) -> list[str]:
        """Start a granted server, return its tools' names and stop it."""


MCP = ServiceKey[McpService]("mcp", "omd-mcp")

_VARIABLE = r"\$\{(?:\w+:)?\w[\w.-]*(?::-)?\}|\$[A-Z_][A-Z0-9_]*"
_ONLY_VARIABLES = re.compile(rf"(?:(?:Bearer|Basic|Token) )?(?:{_VARIABLE})*")
_NAME_AND_VALUE = re.compile(r"([A-Z_][A-Z0-9_]*=|[\w-]+: )(.*)", re.DOTALL)
_LAUNCHER = re.compile(r"(?:python|node|ruby|php)[\d.]*|[np]+[xm]|uvx?|pipx|bunx?|deno|(?:ba|z)?sh")
_SUBCOMMAND = re.compile(r"run|exec|dlx|tool|start|serve|stdio|http|sse|true|false")
# Shapes that passwords do not have: a path, an address, a script, a package or a short number.
_RECOGNISED = re.compile(
    r"(?:[~.]{0,2}/|\$\{\w+\}/|\w+://).*|\.{1,2}|~|\d{1,5}"
    r"|[\w./-]+\.(?:[cm]?[jt]s|py|sh|rb|php|jar|dll|json|ya?ml|toml|db|sqlite3?)"
    r"|(?=.*(?:mcp|server|/))@?[a-z][a-z0-9._/-]*(?:(?:[@:]|==)[\w.^~-]+)?"
)
_TAKES_NO_SECRET = re.compile(
    r"-[a-z]*c|-[me]|--(?:eval|env|from|with|package|require|import|python|transport|host|port"
    r"|mode|browser|log-level|[\w-]*(?:dir|directory|path|file|project|repository))"
)
_CHOOSES_CODE = re.compile(
    r"PATH|(?:LD|DYLD)_\w+|BASH_ENV|NODE_(?:OPTIONS|PATH)|PYTHON(?:PATH|HOME|STARTUP|WARNINGS)"
    r"|RUBY(?:OPT|LIB)|PERL5(?:OPT|LIB)|JAVA_TOOL_OPTIONS|CLASSPATH|GIT_SSH_COMMAND"
    r"|(?i:npm_config_registry)|(?:PIP|UV)_\w*INDEX(?:_URL)?"
)


def masked_arguments(command: str, args: Sequence[str]) -> list[str]:
    """A server's arguments as they may be shown or stored.

    Any bare word could be a password, so a word stays only if it is known to be something else.
    """
    program_is_next = bool(_LAUNCHER.fullmatch(command.rpartition("/")[2]))
    shown = []
    for option, word in zip(["", *args], redact_argv(args), strict=False):
        prefix = ""
        if attached := re.fullmatch(r"(--?[\w-]+)=(.*)|(-[pP])(.+)", word, re.DOTALL):
            option, value = attached[1] or attached[3], attached[2] or attached[4] or ""
            prefix, word = word.removesuffix(value), value
        elif re.fullmatch(r"--[a-z0-9-]*|-[A-Za-z]{1,3}", word) or _SUBCOMMAND.fullmatch(word):
            shown.append(word)
            continue
        elif (pair := _NAME_AND_VALUE.fullmatch(word)) and not re.fullmatch("-[a-z]*c", option):
            shown.append(pair[1] + _masked_pair(pair[1].rstrip("=: "), pair[2]))
            continue
        known = program_is_next or _TAKES_NO_SECRET.fullmatch(option) or _RECOGNISED.fullmatch(word)
        shown.append(prefix + (word if known else _masked_value(word)))
        program_is_next = program_is_next and bool(prefix or option.startswith("--from"))
    return shown


def masked_entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    """A server's entry in a config file, without the values of its headers and environment.

    A variable that chooses the code to run, such as ``NODE_OPTIONS``, is shown like an argument.
    """
    shown = dict(redact_data(entry))
    for key, value in entry.items():
        if key in ("env", "headers", "http_headers") and isinstance(value, Mapping):
            shown[key] = {name: _masked_pair(name, str(item)) for name, item in value.items()}
        elif key == "args" and isinstance(value, list | tuple):
            shown[key] = masked_arguments(str(entry.get("command")), [*map(str, value)])
        elif key in ("url", "httpUrl"):
            address = re.sub(r"(?<==)[^&#]+", lambda part: _masked_value(part[0]), str(shown[key]))
            shown[key] = "".join(redact_argv(re.split("([/?&=])", address)))
    return shown


def _masked_pair(name: str, value: str) -> str:
    return redact_argv([value])[0] if _CHOOSES_CODE.fullmatch(name) else _masked_value(value)


def _masked_value(value: str) -> str:
    return value if _ONLY_VARIABLES.fullmatch(value) else MASK
