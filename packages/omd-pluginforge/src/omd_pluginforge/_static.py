"""Checks that read a plugin's source and run none of it. The sandbox is what confines it."""

import ast
import io
import re
import sys
import tokenize
import warnings
from collections.abc import Iterator

import attrs

import omd_core
from omd_core import OmdError

from ._forged import Effects

MAX_SOURCE_BYTES = 32 << 10
MAX_TOOLS = 8
_API = ("omd_core", "omd_contracts.fetch", "omd_core.contracts.fetch", "attrs")
_LOADERS = {"importlib", "imp", "runpy", "pkgutil", "zipimport", "builtins", "code", "codeop"}
_DYNAMIC = {"eval", "exec", "compile", "__import__", "__builtins__"}
_SOCKETS = ("socket", "urllib.request", "http.client", "smtplib", "ftplib")
_EXAMPLE = 'yield Tool("tool_name", "When to use it.", lambda: run)'


@attrs.frozen
class Facts:
    """The names of its tools, the modules that it imports and the variables that it reads."""

    tools: tuple[str, ...]
    imports: tuple[str, ...]
    variables: tuple[str, ...]

    def doubts(self, effects: Effects) -> Iterator[str]:
        """Where the source and the declarations seem to disagree."""
        for name in sorted(set(self.variables) - set(effects.env)):
            yield f"It reads {name}, which intended_effects.env lacks, so it will find it unset."
        if "subprocess" in self.imports and not effects.subprocesses:
            yield "It imports subprocess without intended_effects.subprocesses, so none can start."
        for name in sorted(set(_SOCKETS) & set(self.imports)):
            yield f"It imports {name}, but has no sockets. Hosts are reached through FETCH."
        if "ctypes" in self.imports:
            yield "It imports ctypes, so its source may not show all that it does."


def inspect_source(source: str) -> Facts:
    """What the source declares, or one error that lists every problem with its line."""
    tree = _parse(source)
    nodes = list(ast.walk(tree))
    tools: list[str] = []
    problems = sorted(
        (getattr(node, "lineno", 0), problem)
        for node in nodes
        for problem in (*_forbidden(node), *_declare_tool(node, tools))
    )
    lines = [f"line {line}: {problem}" for line, problem in problems]
    hooks = [node for node in tree.body if isinstance(node, ast.FunctionDef) and _is_hook(node)]
    if [hook.name for hook in hooks] != ["omd_tools"]:
        lines.append("Define exactly one hook at the top level: @hookimpl def omd_tools().")
    if not lines and not 0 < len(tools) <= MAX_TOOLS:
        lines.append(f"omd_tools must yield 1 to {MAX_TOOLS} tools, each as: {_EXAMPLE}")
    if lines:
        raise OmdError("\n".join(["The source was refused.", *lines[:20]]))
    imports = {name for node in nodes for name in _imported(node)}
    variables = {name for node in nodes if (name := _variable(node))}
    return Facts(tuple(tools), tuple(sorted(imports)), tuple(sorted(variables)))


def _parse(source: str) -> ast.Module:
    try:
        content = source.encode()
        if len(content) > MAX_SOURCE_BYTES:
            raise OmdError(f"source has {len(content):,} bytes; the limit is {MAX_SOURCE_BYTES:,}.")
        # Under another encoding, the file would not mean what the review shows.
        if tokenize.detect_encoding(io.BytesIO(content).readline)[0] != "utf-8":
            raise OmdError("source must be UTF-8. Remove its coding line.")
        with warnings.catch_warnings(action="ignore"):
            compile(source, "plugin.py", "exec", dont_inherit=True)
            return ast.parse(source)
    except SyntaxError as error:
        place = f"line {error.lineno}, column {error.offset}" if error.lineno else "source"
        raise OmdError(f"{place}: {error.msg}\n{(error.text or '')[:200]}".strip()) from None
    except (RecursionError, MemoryError):
        raise OmdError("source is nested too deeply for Python.") from None
    except ValueError as error:
        raise OmdError(f"source is not valid text: {error}") from None


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return ["." * node.level + (node.module or "")]
    return []


def _forbidden(node: ast.AST) -> Iterator[str]:
    for name in _imported(node):
        top = name.partition(".")[0]
        if top in _LOADERS:
            yield f"{name} loads code at run time. Use plain import statements."
        elif top not in sys.stdlib_module_names and name not in _API:
            yield f"cannot import {name}. Use the standard library, or {', '.join(_API)}."
    if isinstance(node, ast.ImportFrom) and node.module == "omd_core":
        for alias in node.names:
            if alias.name == "lazy":
                yield f"lazy imports at run time. Write: {_EXAMPLE}"
            elif alias.name not in vars(omd_core)["__all__"]:
                yield f"omd_core has no {alias.name}. A plugin needs Call, Tool and hookimpl."
    if isinstance(node, ast.Name) and node.id in _DYNAMIC:
        yield f"{node.id} is not allowed. To read a literal, use ast.literal_eval or json.loads."


def _last_name(node: ast.AST) -> str:
    return str(getattr(node, "id", "") or getattr(node, "attr", ""))


def _text(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _is_hook(function: ast.FunctionDef) -> bool:
    return any(_last_name(decorator) == "hookimpl" for decorator in function.decorator_list)


def _declare_tool(node: ast.AST, tools: list[str]) -> Iterator[str]:
    if not (isinstance(node, ast.Call) and _last_name(node.func) == "Tool"):
        return
    given = dict(zip(("name", "summary", "load"), node.args, strict=False))
    given |= {keyword.arg or "": keyword.value for keyword in node.keywords}
    name = _text(given.get("name"))
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        yield f"a tool's name must be a literal of letters, digits, _ or -, as in: {_EXAMPLE}"
    elif name in tools:
        yield f"two tools are named {name}."
    elif not isinstance(load := given.get("load"), ast.Lambda) or load.args.args:
        yield f"the third argument of Tool must be a lambda that returns the function: {_EXAMPLE}"
    tools.append(name)


def _variable(node: ast.AST) -> str:
    if isinstance(node, ast.Subscript) and _last_name(node.value) == "environ":
        return _text(node.slice)
    if isinstance(node, ast.Call) and node.args:
        owner, name = _last_name(getattr(node.func, "value", node)), _last_name(node.func)
        if name == "getenv" or (owner, name) == ("environ", "get"):
            return _text(node.args[0])
    return ""
