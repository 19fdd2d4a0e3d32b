"""Install, update, roll back and verify, as a user with no Python does."""

import json
import os
import subprocess

from omd_contracts.files import file_digest
from omd_portable._build.assemble import _copy_runtime
from omd_portable._build.seal import seal


def finding(run, check):
    return next(row for row in run.json if row["check"] == check)


def test_install_sh_sets_up_the_command_with_its_node_and_downloads(installed):
    run = installed.run("doctor", "--json", check=False)

    version = (installed.root / "current").resolve()
    assert finding(run, "portable")["text"].startswith("oh-my-dsh 1.9 for")
    assert finding(run, "node")["text"] == f"Node is {version}/node/bin/node"
    assert "files" not in {row["check"] for row in run.json}
    cached = os.listdir(installed.user / ".cache/oh-my-dsh/npm")
    assert sorted(cached) == sorted(os.listdir(version / "downloads/npm"))
    assert installed.leftovers() == set()


def test_install_sh_refuses_a_cut_download_and_what_is_not_its_own(newcomer, publisher):
    script = publisher.new / "install.sh"
    with publisher.serving(publisher.new, cut=True) as url:
        assert "Could not fetch" in newcomer.shell("sh", script, url).stderr
    impostor = newcomer.write(f"mirror/{publisher.archive.name}", "other bytes")
    assert "does not match its digest" in newcomer.shell("sh", script, "mirror").stderr
    taken = newcomer.shell("sh", script, "--prefix", impostor.parent, publisher.new)
    assert "holds something else" in taken.stderr
    newcomer.write(newcomer.argv[0], "someone else's omd")
    assert "is another program" in newcomer.shell("sh", script, publisher.new).stderr
    assert not (newcomer.root / "current").exists()


def test_an_update_uses_the_location_of_the_install_unless_a_setting_names_one(
    newcomer, publisher, tmp_path
):
    options = ["--prefix", "my omd/é", "--bin-dir", "my bin"]
    done = newcomer.shell("sh", publisher.old / "install.sh", *options, publisher.old)
    assert done.returncode == 0, done.stderr
    newcomer.argv = [str(newcomer.workspace / "my bin/omd")]
    assert "1.9 is up to date" in newcomer.run("update").out

    newcomer.configure(portable={"releases": str(publisher.new)})
    assert "1.10 is available; you have 1.9" in newcomer.run("update", "--check").out


def test_verify_names_changed_missing_and_added_files_and_install_sh_repairs(user, publisher):
    version = user.root / "current"
    for name in ("sbom.cdx.json", "node/bin/node"):
        (version / name).unlink()
    user.write(version / "sbom.cdx.json", "{}")
    user.write(version / "python/extra.py", "")

    run = user.run("doctor", "--verify", "--json", check=False)
    assert run.code == 1
    differences = "node/bin/node is missing, python/extra.py is added, sbom.cdx.json is changed"
    assert differences in finding(run, "files")["text"]

    assert user.shell("sh", publisher.old / "install.sh", publisher.old).returncode == 0
    assert user.versions() == ("1.9", None)


def test_rollback_needs_a_whole_previous_version(user, publisher):
    assert "no previous version" in user.run("rollback", check=False).err
    user.run("update", "--from", publisher.new)
    (user.root / "previous/sbom.cdx.json").unlink()

    assert "sbom.cdx.json is missing" in user.run("rollback", check=False).err
    assert (user.root / "current").resolve().name.startswith("1.10-")


def test_a_newer_ledger_is_refused_unharmed_and_rollback_still_returns(user, publisher):
    user.run("update", "--from", publisher.new)
    user.run("proposals", "list")
    with user.app() as app:
        app.ledger.execute("UPDATE versions SET version = version + 1")
        app.ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    before = file_digest(user.home.ledger)

    user.run("rollback")
    assert "Nothing was changed" in user.run("proposals", "list", check=False).err
    user.run("rollback")

    assert user.versions() == ("1.10", "1.9")
    assert file_digest(user.home.ledger) == before
    assert not any(wal.stat().st_size for wal in user.home.state.glob("*-wal"))


def test_a_version_in_use_outlives_two_updates_and_goes_once_it_ends(user, publisher, tmp_path):
    oldest = (user.root / "current").resolve()
    seal(publisher.small_tree(tmp_path / "tree"), tmp_path / "out", "2.0", publisher.key, health=())
    argv = [oldest / "python/bin/python3", "-I", "-c", "print(flush=True); input()"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        user.run("update", "--from", publisher.new)
        user.run("update", "--from", tmp_path / "out")
        assert user.leftovers() == {oldest}
        running.communicate(b"\n")

    user.run("rollback")
    assert (user.versions(), user.leftovers()) == (("1.10", "2.0"), set())


def test_a_pip_install_is_told_what_to_run_instead(machine):
    for command in ("update", "rollback"):
        run = machine.run(command, check=False)
        assert run.code == 1
        assert "pip install" in run.err


def test_the_sbom_lists_python_and_npm_packages(publisher, tmp_path):
    tree = publisher.small_tree(tmp_path / "tree")
    [site] = tree.glob("python/lib/*/site-packages")
    files = {
        site / "Py_Thing-2.dist-info/METADATA": "Name: Py_Thing\nVersion: 2\nLicense: MIT\n",
        tree / "downloads/npm/x/node_modules/@a/b/package.json": '{"name":"@a/b","version":"3"}',
        tree / "downloads/npm/x/node_modules/@a/b/esm/package.json": '{"type": "module"}',
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True)
        path.write_text(text)

    seal(tree, tmp_path / "out", "1", publisher.key)

    npm, python = json.loads((tree / "sbom.cdx.json").read_bytes())["components"]
    assert (npm["purl"], python["purl"]) == ("pkg:npm/%40a/b@3", "pkg:pypi/py-thing@2")
    assert python["licenses"] == [{"license": {"name": "MIT"}}]


def test_a_copied_runtime_forgets_the_folder_that_it_was_built_in(tmp_path):
    source = tmp_path / "conda"
    for folder in ("bin", "lib"):
        (source / folder).mkdir(parents=True)
    library = b"\0%s/ssl\0tail" % bytes(source)
    (source / "lib/libcrypto.so").write_bytes(library)

    _copy_runtime(source, tmp_path / "copy", "python3")

    expected = b"\0/etc/ssl".ljust(len(library) - 4, b"\0") + b"tail"
    assert (tmp_path / "copy/lib/libcrypto.so").read_bytes() == expected
