"""Whatever goes wrong in an update, the installation still works."""

import io
import itertools
import shutil
import signal
import tarfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from omd_core import file_lock
from omd_portable._build.seal import publish, seal
from omd_testing.fixtures import missing

DYING = Path(__file__).with_name("dying_omd.py")


def refusal(user, publisher, folder, **serving):
    with publisher.serving(folder, **serving) as url:
        run = user.run("update", "--from", url, check=False)
    assert (run.code, user.versions(), user.leftovers()) == (1, ("1.9", None), set()), run.err
    return run.err


def test_a_release_signed_by_another_key_is_refused(user, publisher, release):
    publish(release / publisher.archive.name, "1.10", Ed25519PrivateKey.generate())

    assert "signature" in refusal(user, publisher, release)


def test_a_description_edited_after_signing_is_refused(user, publisher, release):
    [description] = release.glob("*.json")
    description.write_text(description.read_text().replace('"1.10"', '"1.11"'))

    assert "signature" in refusal(user, publisher, release)


def test_a_cut_download_is_refused(user, publisher):
    assert "cut short" in refusal(user, publisher, publisher.new, cut=True)


@pytest.mark.parametrize(("extra", "cause"), [(0, "signed digest"), (1, "larger than")])
def test_another_archive_than_the_signed_one_is_refused(user, publisher, release, extra, cause):
    (release / publisher.archive.name).unlink()
    with open(release / publisher.archive.name, "wb") as file:
        file.truncate(publisher.archive.stat().st_size + extra)

    assert cause in refusal(user, publisher, release)


def test_an_older_version_is_refused_however_it_is_labelled(user, publisher, tmp_path):
    tree = publisher.small_tree(tmp_path / "tree")
    archive = seal(tree, tmp_path / "out", "1.8", publisher.key, health=())
    assert "1.8, which is older" in refusal(user, publisher, archive.parent)

    publish(archive, "2.0", publisher.key)
    assert "holds 1.8" in refusal(user, publisher, archive.parent)


@pytest.mark.parametrize("way", ["dots", "absolute", "link"])
def test_a_signed_archive_cannot_write_outside_its_folder(user, publisher, tmp_path, way):
    archive, outside = tmp_path / "out/archive.tar.gz", user.root / "escaped"
    archive.parent.mkdir()
    names = {"dots": "oh-my-dsh/../../../escaped", "absolute": str(outside)}
    with tarfile.open(archive, "w:gz") as tar:
        if way == "link":
            link = tarfile.TarInfo("oh-my-dsh/door")
            link.type, link.linkname = tarfile.SYMTYPE, str(user.root)
            tar.addfile(link)
        tar.addfile(tarfile.TarInfo(names.get(way, "oh-my-dsh/door/escaped")), io.BytesIO())
    publish(archive, "2.0", publisher.key)

    assert "cannot be unpacked safely" in refusal(user, publisher, archive.parent)
    assert not outside.exists()


def test_a_version_that_fails_its_health_check_is_not_switched_to(user, publisher, tmp_path):
    tree = publisher.small_tree(tmp_path / "tree")
    seal(tree, tmp_path / "out", "2.0", publisher.key, health=(("setup", "absent"),))

    assert "health check: `omd setup absent` exited 2" in refusal(user, publisher, tmp_path / "out")


def test_a_second_update_is_turned_away(user, publisher):
    with file_lock(user.root / "update.lock"):
        assert "Another process holds" in refusal(user, publisher, publisher.new)


@pytest.mark.parametrize("archives", [0.5, 1.5], ids=["downloading", "unpacking"])
def test_a_full_disk_leaves_the_installation_working(user, publisher, archives):
    if user.shell("unshare", "-rm", "mount", "-t", "tmpfs", "none", user.workspace).returncode:
        missing("no user namespace to mount a small disk in")
    script = """set -e; mkdir disk; mount -t tmpfs none disk; cp -a "$1" disk/omd
        used=$(df --output=used -B1 disk | tail -1); mount -o remount,size=$((used + $2)) disk
        disk/omd/current/bin/omd update --from "$3" || echo refused
        test "$(df --output=used -B1 disk | tail -1)" = "$used"
        disk/omd/current/bin/omd doctor --verify || true"""
    room = str(int(publisher.archive.stat().st_size * archives))

    done = user.shell("unshare", "-rm", "sh", "-c", script, "sh", user.root, room, publisher.new)

    assert "No space left on device" in done.stderr
    assert "refused" in done.stdout
    assert "oh-my-dsh 1.9 for" in done.stdout
    assert "files match the manifest" in done.stdout


def killed_at_each_step(user, start, *words):
    """Yields what each kill leaves, until a run has no step left to die at."""
    for number in itertools.count(1):
        user.copy_installation(start)
        python = (user.root / "current").resolve() / "python/bin/python3"
        done = user.shell(python, "-I", DYING, str(number), "omd_portable._start", "omd", *words)
        if done.returncode != -signal.SIGKILL:
            assert done.returncode == 0, done.stderr
            return
        yield user.versions()


def test_a_kill_at_any_step_leaves_the_old_versions_or_the_new(user, publisher, tmp_path):
    start = shutil.move(user.root, tmp_path / "start")
    with publisher.serving(publisher.new) as url:
        left = list(killed_at_each_step(user, start, "update", "--from", url))
    assert set(left) == {("1.9", None), ("1.10", "1.9")}
    assert len(left) >= 10

    updated = shutil.move(user.root, tmp_path / "updated")
    left = set(killed_at_each_step(user, updated, "rollback"))
    assert left == {("1.10", "1.9"), ("1.9", "1.10")}


def test_the_next_update_clears_what_a_killed_one_left(user, publisher):
    python = (user.root / "current").resolve() / "python/bin/python3"
    words = ["update", "--from", publisher.new]
    user.shell(python, "-I", DYING, "9", "omd_portable._start", "omd", *words)
    assert user.leftovers()

    user.run(*words)

    assert (user.versions(), user.leftovers()) == (("1.10", "1.9"), set())
