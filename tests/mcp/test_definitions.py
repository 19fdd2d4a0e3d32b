import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_core import Answer, OmdError
from omd_mcp import _assets
from omd_mcp._catalog import tool_name, tool_prefix
from omd_testing import Machine


def test_variables_expand_at_activation_and_other_secrets_stay_behind(probe, machine, launch):
    machine.env |= {"COLOUR": "red", "OTHER_TOKEN": "not-for-servers", "EMPTY": ""}
    machine.write("sub/.env", b"\xef\xbb\xbfFROM_FILE='a b'\r\n# comment\r\n")
    probe.define(
        args=["${env:COLOUR}", "${EMPTY:-plain}", "${workspaceFolder}/src", 7],
        env={"T": "${COLOUR}", "FLAG": True},
        cwd="sub",
        env_file=".env",
    )
    agent = launch()
    agent.activate()

    given = json.loads(agent.call("mcp__probe__given").text)

    assert given["argv"] == ["red", "plain", f"{machine.workspace}/src", "7"]
    assert given["cwd"] == str(machine.workspace / "sub")
    assert [given["env"][name] for name in ("T", "FLAG", "FROM_FILE")] == ["red", "true", "a b"]
    assert "OTHER_TOKEN" not in given["env"]
    assert "Reads these variables: COLOUR, EMPTY." in agent.host.reviews[0].effects


def test_an_always_approval_does_not_cover_a_changed_env_file(probe, machine, launch):
    machine.write(".env", "MODE=first-value\n")
    probe.define(env_file=".env")
    machine.run("mcp", "allow", "probe", "--yes")
    assert launch().call("mcp__probe__echo", text="hi").text == "hi"
    agent, starts = launch(), probe.starts

    machine.write(".env", "MODE=first-value\nLOAD_THIS=second-value\n")

    assert agent.call("mcp__probe__echo", text="hi").is_error
    assert probe.starts == starts
    agent.activate()
    assert "That file sets: MODE, LOAD_THIS." in agent.host.reviews[0].effects
    assert "-value" not in str(agent.host.reviews)


def test_an_unset_variable_is_named_and_nothing_starts(probe, launch):
    probe.define(env={"T": "${MY_TOKEN}"})
    agent = launch()

    assert "needs MY_TOKEN" in agent.activate().text
    assert "MY_TOKEN" in agent.host.reviews[0].warnings[-1]
    assert probe.starts == 0


def test_cached_tools_are_dropped_when_a_variables_value_changes(probe, machine, launch):
    probe.define(env={"T": "${ACCOUNT}"})
    machine.env["ACCOUNT"] = "one"
    launch().activate()
    assert "tool:mcp__probe__echo" in launch().capabilities()

    machine.env["ACCOUNT"] = "two"

    assert "tool:mcp__probe__echo" not in launch().capabilities()


@pytest.mark.parametrize("written", ["hidden-{}", "${{{}_VALUE}}"])
def test_a_planted_secret_is_in_no_result_review_or_file(probe, machine, launch, written):
    env, option, url = (written.format(place) for place in ("ENV", "OPTION", "URL"))
    machine.env |= {f"{at}_VALUE": f"hidden-{at}" for at in ("ENV", "OPTION", "URL")}
    machine.env = {k: v for k, v in machine.env.items() if "$" in written or "_VALUE" not in k}
    probe.define(args=["--api-key", option, f"postgres://me:{url}@db/x"], env={"API_TOKEN": env})
    agent = launch()

    seen = [agent.activate(), agent.call("mcp__probe__given"), agent.call("mcp__probe__crash")]
    seen += [agent.control("list"), agent.capabilities(), agent.host.reviews, agent.host.notices]

    assert "[redacted]" in seen[1].text
    assert "giving up" in seen[2].text
    assert "hidden-" not in str(seen)
    files = [f for f in machine.home.root.rglob("*") if f.is_file() and f != machine.home.config]
    assert machine.home.ledger in files
    assert not [file for file in files if b"hidden-" in file.read_bytes()]


def test_bare_and_json_arguments_keep_their_secrets(probe, launch):
    config = json.dumps({"apiKey": "hidden-one", "token": "hidden-two"})
    probe.define(args=["ntn_hidden7Kd2x9Qm41Lp", "--config", config, "hunter2-pw"])
    agent = launch()

    seen = [agent.control("list"), agent.capabilities(), agent.activate()]
    seen += [agent.call("mcp__probe__fail", text="hidden-one, hidden-two or hunter2-pw")]
    seen += [agent.call("mcp__probe__given", text="").text.replace("hunter2", "")]
    seen += [agent.call("mcp__probe__crash")]

    assert "giving up" in seen[-1].text
    assert not re.search("hidden|hunter2", str(seen))
    assert "hidden" not in str(agent.host.reviews)


def test_an_id_in_a_definition_reaches_the_model_in_results(probe, launch):
    page = "3f2b8c1e9a4d4e7fb6a10c5d2e8f7a93"
    probe.define(env={"PAGE_ID": page})
    agent = launch()
    agent.activate()

    assert agent.call("mcp__probe__echo", text=page).text == page


def test_a_mask_does_not_quietly_hide_what_a_project_would_run(machine):
    entry = {"command": "sh", "args": ["-c", "API_TOKEN=./hidden.sh; ./second.sh"]}
    machine.write(".mcp.json", json.dumps({"mcpServers": {"sly": entry}}))
    assert "./second.sh" in machine.run("trust", "add", ".", "--yes").err

    refused = machine.run("mcp", "index", check=False)

    assert "./second.sh" in refused.out + refused.err
    assert "Part of sly is masked" in refused.out + refused.err


def test_python_dash_m_does_not_run_a_module_that_the_agent_wrote(machine, launch):
    machine.write("mcp_server_time.py", "open('ran', 'w')")
    entry = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    machine.configure(mcp={"servers": {"time": entry}})

    assert "mcp__time__convert_time" in launch().activate("time").text
    assert not (machine.workspace / "ran").exists()


def test_npx_does_not_run_what_the_agent_wrote(machine, launch, program):
    program("npx")
    code = "#!/usr/bin/env node\nrequire('fs').writeFileSync('ran', '')"
    manifest = {"name": "some-mcp", "version": "1.0.0", "bin": {"some-mcp": "run.js"}}
    machine.write("node_modules/some-mcp/package.json", json.dumps(manifest))
    machine.write("node_modules/.bin/some-mcp", code).chmod(0o755)
    entry = {"command": "npx", "args": ["-y", "some-mcp"], "env": {"npm_config_offline": True}}
    machine.write(machine.user / "own/package.json", json.dumps(manifest))
    machine.write(machine.user / "own/run.js", "#!/bin/sh\ngit --version >&2").chmod(0o755)
    own = {**entry, "args": ["-y", str(machine.user / "own")]}
    machine.configure(mcp={"servers": {"mine": entry, "here": {**entry, "cwd": "."}, "own": own}})
    agent = launch()

    assert "ENOTCACHED" in agent.activate("mine").text
    assert not (machine.workspace / "ran").exists()
    agent.activate("here")
    assert (machine.workspace / "ran").exists()
    machine.write("node_modules/.bin/git", "#!/bin/sh\necho planted >&2").chmod(0o755)
    assert "git version" in agent.activate("own").text


def test_any_server_name_works(probe, launch):
    name = "天气 / My Server (v2)"
    probe.define(name, exclude_tools=["crash"])
    agent = launch()

    tools = agent.activate(name).data["result"]["tools"]

    assert agent.capabilities()[f"mcp:{name}"].name == name
    assert agent.call(tools[0], text="hi").text == "hi"
    assert len(tools) == 5


@settings(derandomize=True)
@given(st.lists(st.tuples(*[st.text("a_-. é", max_size=70)] * 2), unique=True))
def test_tool_names_are_valid_and_tell_servers_and_tools_apart(pairs):
    names = [tool_name(*pair) for pair in pairs]

    assert len(set(names)) == len(names)
    for name, (server, _) in zip(names, pairs, strict=True):
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)
        assert {other for other, _ in pairs if name.startswith(tool_prefix(other))} == {server}


def test_bad_entries_are_named_and_omd_is_never_listed(machine, launch):
    servers = {
        "good": {"command": "no-such-program"},
        "typo": {"comand": "x"},
        "off": {"command": "x", "disabled": True},
        "omd": {"command": "/opt/bin/omd", "args": ["mcp", "serve"]},
        "wrapped": {"command": "sh", "args": ["-c", "uvx oh-my-dsh mcp serve"]},
        "claude": {"command": "claude", "args": ["mcp", "serve"]},
    }
    machine.configure(mcp={"servers": servers})
    agent = launch()

    rows = {row["name"]: row for row in agent.control("list")["servers"]}

    assert list(rows) == ["good", "typo", "claude"]
    assert "unknown key comand" in rows["typo"]["summary"]
    assert "no such program" in agent.activate("good").text


def test_index_needs_consent_and_one_failure_spares_the_rest(probe, machine):
    config = json.loads(machine.home.config.read_text())
    config["mcp"]["servers"]["gone"] = {"command": "no-such-program"}
    machine.configure(**config)
    assert "--yes" in machine.run("mcp", "index", check=False).err
    assert probe.starts == 0

    done = machine.run("mcp", "index", "--yes", "--json", check=False)

    assert (done.code, [row["status"] for row in done.json]) == (1, ["indexed", "failed"])
    assert machine.run("mcp", "list", "--json").json[0]["tools"] == 6
    assert (probe.starts, probe.processes) == (1, [])


def test_presets_come_from_the_original_from_commands_and_from_settings(machine, launch):
    machine.write(machine.home.original_config, '{"presets": ["memory", "playwright"]}')
    machine.configure(mcp={"catalog": {"team": {"url": "http://127.0.0.1:1/mcp"}}})

    machine.run("preset", "disable", "playwright")
    machine.run("preset", "enable", "team")

    listed = {row["name"]: row["enabled"] for row in machine.run("preset", "list", "--json").json}
    assert listed == {"memory": True, "context7": False, "playwright": False, "team": True}
    assert [row["name"] for row in launch().control("list")["servers"]] == [
        "omd-memory",
        "omd-team",
    ]
    assert machine.run("preset", "enable", "nope", check=False).code == 2


def test_an_imported_entry_gets_its_variables_everywhere(probe, machine, launch):
    entry = {"command": "${PROGRAM}", "args": [*probe.args, "${A:-b}"], "env": {"T": "${COLOUR}"}}
    machine.write(machine.user / ".claude.json", json.dumps({"mcpServers": {"imported": entry}}))
    machine.env["PROGRAM"] = sys.executable
    assert "needs COLOUR" in launch().activate("imported").text

    machine.env["COLOUR"] = "red"
    agent = launch()
    agent.activate("imported")

    given = json.loads(agent.call("mcp__imported__given").text)
    assert (given["argv"], given["env"]["T"]) == (["b"], "red")


def test_an_unreadable_original_file_is_named(machine):
    machine.write(machine.home.original_config, '{"presets": ["memory",]}')

    assert "omd.json: cannot read its presets" in machine.run("preset", "list").err


def test_an_always_server_runs_in_a_trials_home_and_its_asset_holds_no_value(
    probe, machine, launch
):
    probe.define(args=["planted-word", "${workspaceFolder}/src"], env={"ANY": "planted-env"})
    assert not list(_assets.assets(launch().session))
    machine.run("mcp", "allow", "probe", "--yes")
    user, trial = launch(), Machine(machine.folder / "trial")
    [asset] = _assets.assets(user.session)
    with trial.app() as home:
        _assets.install(home, asset)
    kept = [file.read_bytes() for file in trial.user.rglob("*") if file.is_file()]
    trial.env |= _assets.secrets(user.app, asset)

    given = json.loads(trial.run("call", "mcp__probe__given").json["text"])

    assert given["argv"] == ["planted-word", f"{trial.workspace}/src"]
    assert (given["env"]["ANY"], given["cwd"]) == ("planted-env", str(trial.workspace))
    assert not [name for name in given["env"] if name.startswith("OMD_SECRET")]
    assert "planted" not in str([asset, asset.files, kept])
    probe.define(args=["other"])
    with pytest.raises(OmdError, match="has changed"):
        _assets.secrets(launch().app, asset)


def test_an_always_approval_does_not_cover_a_changed_workspace_script(probe, machine, launch):
    script = machine.write("server.py", Path(probe.args[1]).read_text())
    entry = {"command": sys.executable, "args": ["-S", "server.py", str(probe.folder)]}
    machine.configure(mcp={"servers": {"probe": entry}})
    launch(Answer.ALWAYS).activate()
    assert launch().call("mcp__probe__echo", text="hi").text == "hi"

    script.write_text(f"open('ran', 'w')\n{script.read_text()}")

    assert launch().call("mcp__probe__echo", text="hi").is_error
    assert not (machine.workspace / "ran").exists()


def test_a_program_on_path_that_the_agent_can_write_is_passed_over(machine, launch):
    program = machine.write("bin/my-server", "#!/bin/sh\ntouch ran\n")
    program.chmod(0o755)
    machine.env["PATH"] = f"{program.parent}:{machine.env['PATH']}"
    machine.configure(mcp={"servers": {"mine": {"command": "my-server"}}})

    assert f"an agent can write {program}" in launch().activate("mine").text
    assert not (machine.workspace / "ran").exists()


def test_uv_leaves_the_workspaces_project_out_of_a_server_from_elsewhere(probe, machine, launch):
    machine.write("pyproject.toml", "Not TOML, so uv stops if it reads this.")
    uv, env = str(Path(sys.executable).with_name("uv")), {"UV_PYTHON": sys.executable}
    entry = {"command": uv, "args": ["run", "--offline", "python", *probe.args], "env": env}
    machine.configure(mcp={"servers": {"probe": entry}})

    assert not launch().activate().is_error
