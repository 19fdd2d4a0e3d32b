"""The ``interop`` section of ``config.yml``."""

import attrs

from omd_core import describe


@attrs.frozen
class Settings:
    ignore: tuple[str, ...] = describe(
        "Agents whose files are not read, or one kind of them: cursor, claude.hooks.", default=()
    )
    confine_user_hooks: bool = describe(
        "Run your own hooks in the sandbox too, like a project's.", default=False
    )
    max_instruction_bytes: int = describe(
        "The most instruction text sent with one step. Files past it are only named.",
        default=96 << 10,
    )

    def reads(self, agent: str, kind: str) -> bool:
        return agent not in self.ignore and f"{agent}.{kind}" not in self.ignore
