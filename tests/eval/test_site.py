"""Preparing workspaces, with real Git and both Linux sandboxes."""

import json
import os
import random
import subprocess
import sys

import pytest

import omd_sandbox
from omd_core import OmdError
from omd_eval._caches import CacheCopy
from omd_eval._lending import lendable
from omd_eval._recipes import Recipe
from omd_eval._scratch import scratch_folder
from omd_eval._site import Site
from omd_eval._trees import LINK, File, read_tree, remove, write_tree
from omd_testing.fixtures import missing


def shell(machine, command):
    env = machine.env | {"GIT_CONFIG_PARAMETERS": "'user.name=t' 'user.email=t@localhost'"}
    done = subprocess.run(
        command, shell=True, cwd=machine.workspace, env=env, check=True, capture_output=True
    )
    return done.stdout.decode().strip()


def commit(machine, **files):
    for name, text in files.items():
        machine.write(name, text)
    return shell(machine, "git add -A && git commit -qm Change && git rev-parse HEAD")


@pytest.fixture
def site(machine, request):
    if backend := getattr(request, "param", ""):
        if omd_sandbox.backend({"OMD_SANDBOX": backend}) is None:
            missing(f"{backend} does not work here")
        machine.env["OMD_SANDBOX"] = backend
    with machine.app() as app, scratch_folder(app) as folder:
        yield Site(app, folder)


both_backends = pytest.mark.parametrize("site", ["bubblewrap", "landlock"], indirect=True)


def output(site, command):
    code, said = site.run(command, seconds=60)
    assert code == 0, said
    return said.strip()


@both_backends
def test_a_workspace_holds_its_commit_and_nothing_that_came_later(machine, site):
    skill = {".claude/skills/x/SKILL.md": "LATER", "tests/key.pem": "sample"}
    first = commit(machine, a="one", gone="x", **skill)
    second = commit(machine, a="LATER", b="LATER too")
    shell(machine, "git rm -q tests/key.pem")
    third = commit(machine, c="last")
    shell(machine, f"git worktree add -q ../other && git clone -q . {machine.user}/clone")
    everything = "git cat-file --batch-all-objects --batch; grep -rh '' . --exclude-dir=.git"
    elsewhere = f"cat {machine.workspace}/a {machine.folder}/other/a {machine.user}/clone/a; true"

    for name in (second, first, third, second, first):
        site.prepare(Recipe({"new/c": File(b"own")}, name, ["gone"], machine.workspace))
        assert output(site, "git status --short; git fsck --no-dangling; git log --format=%s") == (
            "Start"
        )
        assert ("LATER" in output(site, f"{everything}; {elsewhere}")) == (name != first)
    assert dict(site.start) == {"a": b"one", "new/c": b"own", "tests/key.pem": b"sample"}


@both_backends
@pytest.mark.parametrize("where", [".venv", "../user/env"])
def test_an_editable_install_imports_the_workspaces_copy(machine, site, where):
    files = {"src/pkg/__init__.py": "VALUE = 'old'", ".gitignore": ".venv\n"}
    old = commit(machine, **files)
    commit(machine, **{"src/pkg/__init__.py": "VALUE = 'new'"})
    venv = (machine.workspace / where).resolve()
    shell(machine, f"{sys.executable} -m venv --without-pip {venv}")
    machine.write(next(venv.glob("lib/*/site-packages")) / "pkg.pth", f"{machine.workspace}/src\n")
    script = f"#!{venv}/bin/python\nimport pkg; print(pkg.VALUE)\n"
    machine.write(venv / "bin/show", script).chmod(0o755)
    lend = {name: machine.workspace / name for name in lendable(site._app, machine.workspace)}

    site.prepare(Recipe(commit=old, origin=machine.workspace, lend=lend))

    assert output(site, ".venv/bin/show" if lend else f"{venv}/bin/show") == "old"


def test_a_plain_install_of_the_project_does_not_show_its_later_code(machine, site):
    old = commit(machine, **{"pkg.py": "VALUE = 'old'", ".gitignore": ".venv"})
    shell(machine, f"{sys.executable} -m venv --without-pip .venv")
    packages = next(machine.workspace.glob(".venv/lib/*/site-packages"))
    machine.write(packages / "pkg.py", "VALUE = 'LATER'")
    machine.write(packages / "pkg-1.dist-info/RECORD", "pkg.py,,\n")
    source = {"url": machine.workspace.as_uri(), "dir_info": {}}
    machine.write(packages / "pkg-1.dist-info/direct_url.json", json.dumps(source))
    lend = {".venv": machine.workspace / ".venv"}

    site.prepare(Recipe(commit=old, origin=machine.workspace, lend=lend))

    show = "grep -rl LATER .; .venv/bin/python -Ic 'import pkg; print(pkg.VALUE)'"
    assert output(site, show) == "old"


def test_what_is_lent_can_be_written_and_the_users_copy_stays_as_it_was(machine, site):
    ignored = ["node_modules/a/i.js", "src/_version.py", "dist/app.js", ".env", "src/x.pyc"]
    files = {".gitignore": "\n".join([*ignored, "/lib"]), "src/a.py": "a", "package.json": "{}"}
    start = commit(machine, **files)
    for name in (*ignored, "lib/built.js", "node_modules/.cache/built"):
        machine.write(name, "mine")
    machine.write(".git/info/exclude", "node_modules")
    (machine.workspace / "node_modules/own").symlink_to(machine.workspace / "src")
    lent = lendable(site._app, machine.workspace)
    lend = {name: machine.workspace / name for name in lent}
    site.prepare(Recipe(commit=start, origin=machine.workspace, lend=lend))

    output(site, "cd node_modules; mkdir .vite-temp; echo x >a/i.js; echo b >own/a.py")

    assert lent == ["node_modules", "src/_version.py"]
    assert site.changed() == ["node_modules/a/i.js", "src/a.py"] and site.start["src/a.py"] == b"a"
    site.restore(lent)
    assert output(site, "ls -A node_modules; cat node_modules/a/i.js src/a.py") == "a\nown\nmineb"
    assert shell(machine, "cat node_modules/a/i.js src/a.py") == "minea"


def test_set_up_runs_once_and_its_results_come_back(site):
    made = Recipe({"old": File(b"")}, setup=["mkdir empty out; date +%N >out/a; rm old"])
    first = (site.prepare(made) / "out/a").read_text()
    output(site, "rm -r out empty; touch old")
    for between in (made, Recipe()):
        site.prepare(between)
        site.prepare(made)
        assert output(site, "ls; cat out/a") == f"empty\nout\n{first.strip()}"
        assert site.changed() == []


def test_a_workspace_that_cannot_be_made_is_an_error_that_names_the_cause(machine, site):
    problems = {
        "exited with 3: why": Recipe(setup=["echo why; exit 3"]),
        "does not hold the commit": Recipe(commit="0123456", origin=machine.workspace),
        "cannot borrow": Recipe(lend={"x": machine.home.root}),
    }
    for cause, recipe in problems.items():
        with pytest.raises(OmdError, match=cause):
            site.prepare(recipe)
    assert os.listdir(site.prepare(Recipe())) == [".git"]


def test_whatever_a_trial_does_the_next_one_starts_from_its_recipe(machine, site):
    chance, outside = random.Random(1), machine.write("outside/a", "safe").parent
    names = ["a", "b", "a/a", "a/b", "b/a/a", "c/a", ".git/HEAD", "."]
    trees = [
        {"a": File(b"1"), "b/a/a": File(b"2"), "c/a": File(b"a", LINK)},
        {"a/a": File(b"1"), "a/b": File(b"3", 0o100755), "b": File(b"2")},
    ]
    for _ in range(150):
        tree = chance.choice(trees)
        workspace = site.prepare(Recipe(tree))
        assert read_tree(workspace) == tree and (workspace / ".git/HEAD").read_text()[:4] == "ref:"
        for name in chance.sample(names, 2):
            path = workspace / name
            file = chance.choice([None, File(b"9"), File(bytes(outside), LINK)])
            if os.path.realpath(path.parent) != str(path.parent) or not path.parent.is_dir():
                continue
            if path.is_dir() and not path.is_symlink() and chance.random() < 0.3:
                path.chmod(0o500)
            elif file:
                write_tree({path.name: file}, path.parent)
            else:
                remove(path)
    assert read_tree(outside) == {"a": File(b"safe")}


def test_checks_get_what_set_up_cached_and_agents_get_nothing_that_checks_cached(site):
    setup = 'mkdir -p "$npm_config_cache" && echo got > "$npm_config_cache/package"'
    site.prepare(Recipe(setup=[setup]))
    check = 'cd "$npm_config_cache" && cat package && echo answer > compiled'

    assert site.run(check, seconds=60) == (0, "got\n")
    assert list(site.cache.rglob("package")) and not list(site.cache.rglob("compiled"))


def test_go_keeps_its_compiled_dependencies_and_nothing_of_an_earlier_trial(machine, site, program):
    program("go")
    machine.write(machine.user / ".config/go/env", "GOFLAGS=-vet=off\n")  # Vet takes seconds.
    files = {
        "go.mod": "module own\ngo 1.17\nrequire example.org/lib v1.0.0\n",
        "own.go": 'package own\nimport _ "example.org/lib"',
        "vendor/modules.txt": "# example.org/lib v1.0.0\n## explicit\nexample.org/lib\n",
        "vendor/example.org/lib/lib.go": "package lib",
    }
    recipe = Recipe({f"m/{name}": File(text.encode()) for name, text in files.items()})
    agent = CacheCopy(site.shared / "cache", site.shared.parent)
    work = 'cd m && ls "$GOCACHE"; go build -v && touch "$GOCACHE/left"'

    for _ in range(2):
        site.prepare(recipe)
        site.reset_caches(agent)
        for cache in (agent.root, None):
            code, said = site.run(work, seconds=120, cache=cache)
            assert code == 0 and {"README", "own"} <= set(said.split()), said
            assert "left" not in said and "example.org/lib" not in said
