import json
import sys
from pathlib import Path

import pytest

SERVER = ("--", sys.executable, Path(__file__).with_name("probe_server.py"))


def test_an_added_server_can_be_allowed_and_loses_that_when_removed(omd, tmp_path):
    omd("mcp", "add", "probe", "--env", "MODE=a=b", *SERVER, tmp_path)
    assert "mcp remove probe" in omd("mcp", "add", "probe", "true", code=1).err
    assert "Sets these variables: MODE" in omd("mcp", "allow", "probe", "--yes").err
    assert omd("proposals", "grants", "--json").json

    omd("mcp", "remove", "probe")

    assert omd("mcp", "list", "--json").json == omd("proposals", "grants", "--json").json == []


def test_a_file_becomes_absolute_and_a_package_stays_a_name(omd, machine):
    names = ["@scope/pkg", "@scope/pkg.js", "pkg@1.0", "mcp/fetch", "my.module", "run"]
    files = ["bin/run", "./data", "src/server.py", "config.json"]
    paths = [str(machine.write(name, "")) for name in files + names]

    omd("mcp", "add", "a", "--", *files, *names)

    stored = json.loads(machine.home.choices.read_bytes())["mcp"]["servers"]["a"]
    assert [stored["command"], *stored["args"]] == paths[: len(files)] + names


def test_the_users_own_file_is_left_alone(omd, machine):
    machine.configure(mcp={"servers": {"mine": {"command": "true"}}})

    assert "config.yml" in omd("mcp", "add", "mine", "false", code=1).err
    assert "config.yml" in omd("mcp", "remove", "mine", code=1).err
    omd("mcp", "add", "web", "http://127.0.0.1/mcp", "--header", "X-Key: ${KEY}")
    assert {row["name"] for row in omd("mcp", "list", "--json").json} == {"mine", "web"}


@pytest.mark.parametrize(
    "words",
    [("a b", "true"), ("a", "npx -y b"), ("a", "true", "-H", "X: 1"), ("a", "true", "-e", "=1")],
)
def test_a_wrong_definition_is_a_usage_error(omd, machine, words):
    omd("mcp", "add", *words, code=2)

    assert not machine.home.choices.exists()
