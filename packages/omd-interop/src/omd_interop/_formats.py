"""Turns a file into text or data. An error names the position and the cause."""

import json
import re
from pathlib import Path
from typing import Any

from omd_core import OmdError

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])")


def read_text(path: Path, limit: int) -> str:
    if path.stat().st_size > limit:
        raise OmdError(f"{path}: larger than {limit >> 20} MiB")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise OmdError(f"{path}: not UTF-8 (byte {error.start}); save it as UTF-8") from None
    if "\0" in text:
        raise OmdError(f"{path}: not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return text


def parse(text: str, path: Path) -> dict[str, Any]:
    """TOML 1.1, or JSON with comments and trailing commas, by the file's suffix."""
    try:
        data = _toml(text, path) if path.suffix.lower() == ".toml" else _json(text, path)
    except RecursionError:
        raise OmdError(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise OmdError(f"{path}: {error}") from None
    if not isinstance(data, dict):
        raise OmdError(f"{path}:1:1: expected an object, found a {type(data).__name__}")
    return data


def _toml(text: str, path: Path) -> Any:
    import tomli

    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        raise OmdError(f"{path}:{error.lineno}:{error.colno}: {error.msg}") from None


def _json(text: str, path: Path) -> Any:
    # JSON5 libraries would also take "C:\dir" and silently drop the backslash.
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        text = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))
    try:
        return json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise OmdError(f"{path}:{error.lineno}:{error.colno}: {error.msg}") from None


def _blank(match: re.Match[str]) -> str:
    """Spaces in place of the matched syntax, so that positions stay true."""
    return re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0]
