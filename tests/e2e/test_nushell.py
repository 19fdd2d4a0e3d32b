"""The real Nushell behind the real harness's bash tool."""

import json
import re
import runpy
from pathlib import Path

import pytest

from omd_testing.web import open_chat

_support = runpy.run_path(Path(__file__).parents[1] / "nushell" / "support.py")
nu_path, nu = _support["nu_path"], _support["nu"]
PIPELINE = "[3 1 2] | sort | each { $in * 2 } | to json -r"
HOOK = """
export const inject = ['shell']
export function apply(ctx) {
  ctx.on('tools/pre-execute', async (_exec, next) => {
    const spec = ctx.shell.resolve({ command: 'true && echo "sh $((1 + 1))" > hook.txt' })
    await (await ctx.shell.execute(spec)).result()
    return next()
  })
}
"""


def bash(command, **more):
    return "bash", {"description": "Run it", "command": command, **more}


def on_last_job(tool, **more):
    def step(request):
        said = " ".join(result.text for result in request.results)
        return tool, {"job_id": re.findall(r"background job ([\w-]+)", said)[-1], **more}

    return step


def add_rows(machine, *rows):
    with open(machine.home.root / "cordis.patch.yml", "a") as patch:
        patch.writelines(f"- {json.dumps(row)}\n" for row in rows)


def play_tour(machine, model):
    machine.write(machine.user / ".config/nushell/config.nu", "$env.FROM_CONFIG = 'loaded'")
    machine.write(machine.user / ".config/nushell/env.nu", "$env.FROM_CONFIG = 'loaded'")
    machine.write("sub/here.txt", "in sub")
    started = "print 'started'; touch ready; sleep 5min"
    steps = {
        "pipeline": bash(f"$env.LEFT = 1; {PIPELINE}"),
        "failure": bash("^sh -c 'exit 7'; print 'went on'"),
        "denied": bash("'x' | save ($env.DSH_HOME | path join denied.txt)"),
        "state": bash("[$env.FROM_CONFIG? $env.LEFT?] | to json -r"),
        "workdir": bash("open here.txt", workdir="sub"),
        "redirect": bash("echo x > f"),
        "long": bash("1..30000 | to text"),
        "job": bash(started, run_in_background=True),
        "ready": bash("while not ('ready' | path exists) { sleep 20ms }"),
        "read": on_last_job("job_output", wait=True, timeout_ms=400),
        "killed": on_last_job("job_kill"),
        "ended": on_last_job("job_output", wait=True),
        "timeout": bash("sleep 5min", timeoutMs=700),
        "timeout killed": on_last_job("job_kill"),
    }
    model.play(*steps.values(), "Toured.")
    return list(steps)


def check_tour(machine, model, names):
    last = model.requests[-1]
    said = {name: result.text for name, result in zip(names, last.results, strict=True)}
    assert said["pipeline"].strip() == "[2,4,6]"
    assert "[exit code: 7]" in said["failure"] and "went on" not in said["failure"]
    assert "file access denied" in said["denied"] and "sandbox_permissions" in said["denied"]
    assert not (machine.home.root / "denied.txt").exists()
    assert said["state"].strip() == "[null,null]"
    assert said["workdir"].strip() == "in sub"
    assert "Nothing was run" in said["redirect"] and "save -f" in said["redirect"]
    assert "30000" in said["long"] and len(said["long"]) < 70_000
    assert "started" in said["read"] and "running" in said["read"]
    assert "killed" in said["ended"]
    assert "moved to background job" in said["timeout"]
    [tool] = [tool for tool in last.body["tools"] if tool["name"] == "bash"]
    assert "Nushell" in tool["description"] and "bash command" not in json.dumps(tool)
    assert last.text.count("The bash tool runs Nushell") == 1


@pytest.fixture(autouse=True)
def chosen(machine, nu):
    machine.configure(shell={"use": "nu"})


def test_headless_runs_nushell_and_hooks_stay_on_sh(machine, model):
    hook = machine.write(machine.home.root / "hook.mjs", HOOK)
    add_rows(machine, {"insert": [{"id": "hook", "name": str(hook)}]})
    names = play_tour(machine, model)

    machine.headless()

    check_tour(machine, model, names)
    assert (machine.workspace / "hook.txt").read_text() == "sh 2\n"


def test_an_approved_escalation_runs_in_nushell_and_a_timeout_can_kill(machine, model):
    add_rows(machine, {"id": "tool-bash", "config": {"promoteOnTimeout": False}})
    wider = {"sandbox_permissions": "danger-full-access", "justification": "It is outside."}
    outside = machine.user / "outside.json"
    model.play(bash(f"{PIPELINE} | save {outside}", **wider), bash("sleep 5min", timeoutMs=500))

    machine.attended("headless", "Do the task.", answers="y")

    assert outside.read_text() == "[2,4,6]"
    assert "[timed out after 500ms]" in model.requests[-1].results[1].text


def test_a_nu_that_has_gone_refuses_commands_and_bash_does_not_step_in(machine, model):
    machine.env["DSH_NU_PATH"] = str(machine.folder / "gone")
    model.play(bash("touch made"))

    run = machine.headless()

    assert "Nushell was not found" in run.err
    assert "Nushell was not found" in model.requests[-1].results[0].text
    assert not (machine.workspace / "made").exists()


def test_the_standard_web_preset_runs_nushell(machine, model, program):
    names = play_tour(machine, model)

    with open_chat(machine, program("chromium")) as chat:
        chat.send("Take the tour.")
        chat.see("Toured.")

    check_tour(machine, model, names)


@pytest.mark.parametrize("listed", [False, True])
def test_another_web_preset_keeps_bash_unless_listed(machine, model, program, listed):
    tool = {"id": "tool-bash", "name": "@deepseek-ai/dsh-tool-bash"}
    preset = {"id": "strict", "plugins": [tool | {"config": {"promoteOnTimeout": False}}]}
    add_rows(
        machine,
        {"insert": [{"id": "strict", "name": "@deepseek-ai/dsh-agent-preset", "config": preset}]},
        {"id": "agent-preset-registry", "config": {"default": "strict"}},
    )
    if listed:
        machine.configure(shell={"use": "nu", "presets": ["strict"]})
    model.play(bash(PIPELINE), bash("/bin/sleep 300", timeoutMs=500), "Tried both.")

    with open_chat(machine, program("chromium")) as chat:
        chat.send("Try.")
        chat.see("Tried both.")

    pipeline, timeout = model.requests[-1].results
    assert ("[2,4,6]" in pipeline.text) == listed
    assert ("Nushell" in json.dumps(model.requests[-1].body)) == listed
    assert "[timed out after 500ms]" in timeout.text
