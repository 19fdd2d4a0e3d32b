"""The panel's records as JSON in one language, with hidden characters spelt out."""

from typing import Any

import attrs

from omd_contracts.panel import Action, Detail, Field, Message, Row, Text, Words
from omd_contracts.wording import for_the_panel
from omd_core import Block, one_line, visible

from ._chinese import in_chinese

Json = dict[str, Any]


@attrs.frozen
class Wire:
    language: str

    def line(self, text: Text) -> str:
        return one_line(self._chosen(text))

    def text(self, text: Text) -> str:
        return visible(self._chosen(text))

    def row(self, row: Row) -> Json:
        return {
            "id": row.id,
            "version": row.version,
            "title": self.line(row.title),
            "summary": self.line(row.summary),
            "badges": [{"text": self.line(each.text), "tone": each.tone} for each in row.badges],
            "facts": list(map(self.line, row.facts)),
            "actions": list(map(self._action, row.actions)),
            "opens": row.detail is not None,
            "progress": row.progress,
            "at": row.at,
        }

    def detail(self, detail: Detail) -> Json:
        return {
            "title": self.line(detail.title),
            "lines": list(map(self.line, detail.lines)),
            "warnings": list(map(self.line, detail.warnings)),
            "blocks": list(map(self._block, detail.blocks)),
            "rows": list(map(self.row, detail.rows)),
            "columns": list(map(self.detail, detail.columns)),
        }

    def _block(self, block: Block) -> Json:
        label = self.line(Message(block.label, exact=True))
        return {"label": label, "text": visible(block.text), "language": block.language}

    def _action(self, action: Action) -> Json:
        return {
            "name": action.name,
            "label": self.line(action.label),
            "fields": list(map(self._field, action.fields)),
            "confirm": self.line(action.confirm),
            "primary": action.primary,
            "bulk": action.bulk,
        }

    def _field(self, field: Field) -> Json:
        return {
            "name": field.name,
            "label": self.line(field.label),
            "kind": field.kind,
            "value": field.value,
            "choices": [[value, self.line(label)] for value, label in field.choices.items()],
            "required": field.required,
        }

    def _chosen(self, text: Text) -> str:
        is_chinese = self.language.startswith("zh")
        if isinstance(text, Message):
            english = text.text if text.exact else for_the_panel(text.text)
            return in_chinese(english) if is_chinese else english
        if isinstance(text, Words):
            return text.zh if is_chinese else text.en
        return text
