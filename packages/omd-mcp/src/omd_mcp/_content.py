"""The protocol's tools and results as OMD's records, and back."""

import json

from mcp import types

from omd_core import Image, ToolResult

from ._secrets import Secrets
from ._store import ToolDefinition

_IMAGES_MODELS_READ = ("image/png", "image/jpeg", "image/gif", "image/webp")


def tool_definition(tool: types.Tool, secrets: Secrets) -> ToolDefinition:
    description = secrets.hide(tool.description or tool.title or "")
    return ToolDefinition.of(tool.name, description, secrets.hide_in_result(tool.input_schema))


def tool_result(result: types.CallToolResult, secrets: Secrets) -> ToolResult:
    texts, images = [], []
    for block in result.content:
        if block.type == "image" and block.mime_type in _IMAGES_MODELS_READ:
            images.append(Image(block.mime_type, block.data))
        else:
            texts.append(_as_text(block))
    data = secrets.hide_in_result(result.structured_content)
    text = "\n".join(texts)
    if not text and data is not None:
        text = json.dumps(data, ensure_ascii=False)
    text = secrets.hide(text) if result.is_error else secrets.hide_in_result(text)
    return ToolResult(text, data, tuple(images), result.is_error)


def _as_text(block: types.ContentBlock) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"Resource {block.name}: {block.uri}"
    if block.type != "resource":
        return f"[{block.mime_type} content, which cannot be shown]"
    if isinstance(block.resource, types.TextResourceContents):
        return f"Resource {block.resource.uri}:\n{block.resource.text}"
    return f"[Binary resource {block.resource.uri}, which cannot be shown]"


def call_tool_result(result: ToolResult) -> types.CallToolResult:
    # A file name that is not UTF-8 holds surrogates, which JSON on the wire cannot.
    text = result.text if result.text.isascii() else result.text.encode(errors="replace").decode()
    content: list[types.ContentBlock] = [types.TextContent(text=text)] if text else []
    content += [types.ImageContent(data=i.base64, mime_type=i.media_type) for i in result.images]
    data = result.data if isinstance(result.data, dict) and text == result.text else None
    return types.CallToolResult(content=content, structured_content=data, is_error=result.is_error)
