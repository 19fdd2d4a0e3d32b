"""What no program may change, though it lies in a writable folder."""

import os

import pytest

from omd_sandbox import can_write, frozen_globs, run, session_policy

CHANGES = """
echo x >> $D/file; true > $D/file; truncate -s 0 $D/file; touch $D/new $D/file; chmod 0 $D/file
mkdir $D/sub; ln -s x $D/link; rm $D/file; mv $D/file out; echo x > in; mv in $D/file
ln $D/file hard && echo x >> hard; echo x >> older; ln -s $D via; echo x >> via/file
mv $D moved; mv $(dirname $D) moved; rm -rf $(dirname $D); echo x > free
"""


def state(folder):
    paths = (folder, *folder.iterdir())
    return {p.name: (p.stat().st_mode, p.stat().st_mtime_ns, p.stat().st_size) for p in paths}


@pytest.mark.parametrize("pattern", ["a/kept", "a/kept/*", "**/kept", "*/k?pt"])
def test_nothing_changes_a_frozen_folder(sh, tmp_path, pattern):
    (kept := tmp_path / "a/kept").mkdir(parents=True)
    (kept / "file").write_text("kept")
    os.link(kept / "file", tmp_path / "older")
    before = state(kept)

    done = sh(f"D=a/kept{CHANGES}", write=[tmp_path], freeze_globs=[f"{tmp_path}/{pattern}"])

    assert state(kept) == before, done.stderr
    assert (tmp_path / "free").exists()


@pytest.mark.parametrize("pattern", ["a/kept", "**/a/kept"])
def test_a_frozen_path_that_is_missing_cannot_be_brought_about(sh, tmp_path, pattern):
    script = "mkdir -p b/kept; mv b a; mkdir -p a/kept; rmdir a"
    script += "; ln -s b a" * ("*" not in pattern)

    sh(script, write=[tmp_path], freeze_globs=[f"{tmp_path}/{pattern}"])

    assert (tmp_path / "b/kept").exists() and not (tmp_path / "a/kept").exists()


def test_work_beside_a_frozen_pattern_goes_on(sh, tmp_path):
    script = """set -e; git init -q; mkdir -p parts/a; echo x > parts/notes; git add .
        sed -i s/x/y/ parts/notes; mv parts/a parts/b; echo > /dev/null; ! touch uv.lock"""
    frozen = [f"{tmp_path}/parts/*/dist", f"{tmp_path}/**/*.lock", "/dev"]

    done = sh(script, write=[tmp_path], freeze_globs=frozen)

    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "link",
    ["~/.agents/skills/a", "~/.claude/skills/group/a/SKILL.md", "~/.claude/hooks/a", "skills/a"],
)
def test_what_the_users_definitions_link_to_is_frozen_from_then_on(machine, host, policy, link):
    machine.env["OMD_SANDBOX"] = policy.backend
    real, hop = machine.write("real/file", "mine"), machine.workspace / "hop"
    hop.symlink_to("real")
    place = machine.user / link[2:] if link[0] == "~" else machine.home.root / link
    with machine.app() as app:
        session = app.open_session(host, machine.workspace)
        place.parent.mkdir(parents=True, exist_ok=True)
        os.utime(place.parent, (1, 1))  # Within one tick of the clock, a change would not show.
        assert can_write(session_policy(session), real)
        place.symlink_to(hop / "file")

        script = "echo x > real/file; ln -sfn . hop; mv real moved; touch real/other"
        run(["sh", "-c", script], session_policy(session), env=machine.env, cwd=session.cwd)

        assert str(real) in frozen_globs(session) and not can_write(session_policy(session), real)
    assert place.read_text() == "mine" and (real.parent / "other").exists()
