"""The size of the first model request against plain dsh's, in each profile and with many skills.

Both arms are the real harness with a scripted model. The web profile needs Chromium.
"""

import asyncio
import json
import shutil
import tempfile
from pathlib import Path

import acp
from acp.schema import TextContentBlock
from deepseek_harness_runtime import bundled_runtime_path

import omd_dsh
from omd_testing import Machine, ScriptedModel
from omd_testing.web import open_chat

# OMD turns these uploads off, so plain dsh does not pay for them here either.
UPLOADS = ("session-log-deepseek", "plugin-package-inventory-deepseek")
SKILLS = 2000
DESCRIPTION = "Carries out one of this team's chores, step by step. Use when asked for it. " * 3
# Without this, plain dsh's web UI never reaches a chat. It changes no request.
REPAIR = json.dumps(str(Path(omd_dsh.__file__).with_name("js") / "repair-web.cjs"))
WEB_ROWS = f"""
- id: ui-plugin-manager
  config: {{registryProbeEnabled: false}}
- id: workspace-controller
  disabled: !!js process.getBuiltinModule('node:module').createRequire(baseUrl)({REPAIR})
- insert: [{{id: open-project, name: ./open-project.mjs}}]
"""
OPEN_PROJECT = """
export const inject = ['workspaceRegistry']
export const apply = async (ctx) => { await ctx.workspaceRegistry.create(process.cwd()) }
"""


def in_headless(machine):
    machine.headless("Go.")


def in_acp(machine):
    async def converse():
        where = {"env": machine.env, "cwd": machine.workspace}
        async with acp.spawn_agent_process(Editor(), *machine.argv, "acp", **where) as (agent, _):
            await agent.initialize(acp.PROTOCOL_VERSION)
            opened = await agent.new_session(str(machine.workspace), mcp_servers=[])
            await agent.prompt(opened.session_id, [TextContentBlock(type="text", text="Go.")])

    asyncio.run(converse())


class Editor:
    async def session_update(self, session_id, update, **_):
        pass


def in_web(machine):
    with open_chat(machine, shutil.which("chromium")) as chat:
        chat.page.set_default_timeout(600_000)
        chat.send("Go.")
        chat.see("Finished.")


def first_request(converse, *, plain=False, skills=0):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(lambda _: "Finished.") as model:
        machine = Machine(Path(folder), model)
        with open(machine.home.root / "cordis.patch.yml", "a") as patch:
            patch.writelines(f"- {{id: {row}, disabled: true}}\n" for row in UPLOADS)
        for number in range(skills):
            text = f"---\ndescription: {DESCRIPTION}\n---\nStep {number}."
            machine.write(machine.home.root / f"skills/chore-{number}/SKILL.md", text)
        if plain:
            machine.argv = [str(bundled_runtime_path())]
        if plain and converse is in_web:
            machine.write(machine.folder / "open-project.mjs", OPEN_PROJECT)
            rows = machine.write(machine.folder / "web.yml", WEB_ROWS)
            machine.argv += ["--profile", "web", "--patch", str(rows)]
        converse(machine)
        return model.requests[0].size


def main():
    for name, converse in {"headless": in_headless, "acp": in_acp, "web": in_web}.items():
        ours, plain = first_request(converse), first_request(converse, plain=True)
        print(f"{name}: {ours:,} bytes, {ours / plain:.3f} times {plain:,} (target 0.75)")
        more = first_request(converse, skills=SKILLS) - ours
        print(f"  with {SKILLS:,} skills: {more:,} bytes more (target 8,000)", flush=True)


if __name__ == "__main__":
    main()
