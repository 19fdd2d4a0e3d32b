import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_core import Guard, Step, Verdict, hookimpl
from omd_edit._document import Document


def edit(session, operation, **arguments):
    return session.call_tool("hash_edit", {"operation": operation, "file_path": "f"} | arguments)


def anchors(session):
    return [row.partition("|")[0] for row in edit(session, "read").text.splitlines()[:-1]]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\n", b"a\nx\ny\n"),
        (b"\xef\xbb\xbfa\r\nb\r\nc\r\n", b"\xef\xbb\xbfa\r\nx\r\ny\r\n"),
        (b"a\rb\rc", b"a\rx\ry"),
        (b"a\nb\r\nc\r\nd\n", b"a\nx\r\ny\r\nd\n"),
    ],
)
def test_a_replacement_keeps_endings_bom_and_mode(session, machine, before, after):
    file = machine.write("f", before)
    file.chmod(0o751)

    done = edit(session, "replace", expected_anchors=anchors(session)[1:3], text="x\ny")

    assert done.text.splitlines()[1:3] == anchors(session)[1:3]
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o751)


def test_every_line_of_a_range_must_be_vouched_for(session, machine):
    file = machine.write("f", "a\nb\nc\n")
    first, middle, last = anchors(session)
    file.write_text("a\nB\nc\n")
    ends = {"start_anchor": first, "end_anchor": last, "text": ""}

    assert "each line from 1 up to 3" in edit(session, "replace", **ends).text
    assert "stale" in edit(session, "replace", expected_anchors=[middle], **ends).text
    assert "needs text" in edit(session, "replace", start_anchor=first).text
    assert file.read_text() == "a\nB\nc\n"


def test_a_link_out_of_the_workspace_is_not_written(session, machine):
    outside = machine.write(machine.user / "notes", "a\n")
    (machine.workspace / "f").symlink_to(outside)

    assert "cannot be written" in edit(session, "insert_after", anchor="0", text="x").text
    assert outside.read_text() == "a\n"


def test_a_guard_on_the_harnesss_edit_tool_binds_it(machine, host):
    class Plugin:
        @hookimpl
        def omd_guards(self):
            yield Guard("no", lambda: lambda *_: Verdict("deny", "Frozen."), tools=("edit",))

    file = machine.write("f", "a\n")
    with machine.app(freeze=Plugin()) as app:
        result = edit(
            app.open_session(host, machine.workspace), "insert_after", anchor="0", text="x"
        )

    assert (result.text, file.read_text()) == ("Frozen.", "a\n")


def test_mentions_attach_workspace_ranges_only(session, machine):
    machine.write("a b.txt", "one\ntwo\nthree\n")
    machine.write("bare.txt", "unasked\n")
    (machine.workspace / "link.txt").symlink_to(machine.write(machine.user / "s", "private\n"))
    prompt = '看@"a b.txt":2-3, @bare.txt, @link.txt:1, @../user/s:1 and me@bare.txt:1'

    text = "\n".join(session.before_step(Step(1, 1, (prompt,))))

    assert "|two" in text
    assert "|three" in text
    assert not any(word in text for word in ("|one", "unasked", "private"))
    assert text.count("outside the workspace") == 2


LINES = st.lists(st.text("aé😀 \x0c\u2028", min_size=1, max_size=3), max_size=5)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(LINES.filter(bool), LINES, st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.data())
def test_a_splice_is_a_list_splice_in_the_files_own_endings(old, new, ending, final, data):
    final = final or len(old) == 1
    after = data.draw(st.integers(0, len(old)))
    count = data.draw(st.integers(0, len(old) - after))
    document = Document((ending.join(old) + ending * final).encode())

    document.splice(after, count, "\n".join(new))

    lines = old[:after] + new + old[after + count :]
    assert document.content.decode() == ending.join(lines) + ending * (final and bool(lines))


@pytest.mark.parametrize("prompt", ["@f.txt:0", f"@{'长' * 300}:1 @f.txt:1"])
def test_an_odd_mention_attaches_only_lines_that_were_named(session, machine, prompt):
    machine.write("f.txt", "one\ntwo\n")

    text = "\n".join(session.before_step(Step(1, 1, (prompt,))))

    assert "|one" in text
    assert "|two" not in text


@pytest.mark.parametrize("swapped", ["d", "d/f"])
def test_a_path_that_becomes_a_link_after_its_check_is_not_read(machine, host, swapped):
    machine.write("d/f", "plain\n")
    machine.write(machine.user / "d/f", "private\n")

    def swap(*_):
        (machine.workspace / swapped).rename(machine.workspace / "moved")
        (machine.workspace / swapped).symlink_to(machine.user / swapped)

    class Plugin:
        @hookimpl
        def omd_guards(self):
            yield Guard("swap", lambda: swap, tools=("read",))

    with machine.app(swap=Plugin()) as app:
        result = edit(app.open_session(host, machine.workspace), "read", file_path="d/f")

    assert result.is_error
    assert "private" not in result.text
