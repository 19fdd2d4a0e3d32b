"""Properties of positions and edits, on emoji, CRLF, lone CR and no final newline."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from omd_lsp._diffs import _diff
from omd_lsp._edits import apply_edits, inverse, read_edit
from omd_lsp._text import Text

PIECES = st.lists(
    st.sampled_from(["a", " ", "é", "字", "😀", "\r\n", "\r", "\n", "\u2028", "\x0c"])
)
TEXTS = PIECES.map("".join)
WORDS = st.text("xé😀", max_size=3)
ENCODINGS = st.sampled_from(["utf-8", "utf-16", "utf-32"])
quick = settings(derandomize=True, deadline=None, max_examples=150)


def position(before, encoding):
    """Counted another way than the product does."""
    lines = re.split("\r\n|\r|\n", before)
    widths = {
        "utf-8": lambda c: len(c.encode()),
        "utf-16": lambda c: 1 + (ord(c) > 0xFFFF),
        "utf-32": lambda c: 1,
    }
    return {"line": len(lines) - 1, "character": sum(map(widths[encoding], lines[-1]))}


def boundaries(content):
    return [i for i in range(len(content) + 1) if not (i and content[i - 1 : i + 1] == "\r\n")]


@quick
@given(TEXTS, ENCODINGS)
def test_positions_and_offsets_agree_both_ways(content, encoding):
    text = Text(content)

    for offset in boundaries(content):
        assert text.position(offset, encoding) == position(content[:offset], encoding)
        assert text.offset(position(content[:offset], encoding), encoding) == offset


@quick
@given(TEXTS, ENCODINGS, st.sampled_from(["", "\ufeff"]), st.data())
def test_edits_change_only_their_ranges_and_can_be_taken_back(content, encoding, bom, data):
    cuts = sorted(data.draw(st.lists(st.sampled_from(boundaries(content)), max_size=8)))
    spans = [(*span, data.draw(WORDS)) for span in zip(cuts[::2], cuts[1::2], strict=False)]
    text, expected, edits = Text.decode((bom + content).encode(), "file"), content, []
    for start, end, word in reversed(spans):
        expected = expected[:start] + word + expected[end:]
        span = {
            "start": position(content[:start], encoding),
            "end": position(content[:end], encoding),
        }
        edits.insert(0, read_edit(text, {"range": span, "newText": word}, encoding))

    edited = apply_edits(text, edits)

    assert edited.encode() == (bom + expected).encode()
    assert apply_edits(edited, inverse(edits)).encode() == text.encode()


@quick
@given(st.lists(WORDS, min_size=2), st.sampled_from(["\r\n", "\r", "\n"]), ENCODINGS, st.data())
def test_a_line_inserted_past_the_end_of_another_takes_the_files_ending(
    lines, ending, encoding, data
):
    text, at = Text(ending.join(lines)), data.draw(st.integers(0, len(lines) - 1))
    end = {"line": at, "character": 999}

    edit = read_edit(text, {"range": {"start": end, "end": end}, "newText": "\nnew"}, encoding)

    assert apply_edits(text, [edit]).content == ending.join(
        [*lines[: at + 1], "new", *lines[at + 1 :]]
    )


@quick
@given(st.lists(st.tuples(WORDS, st.sampled_from(["", "", "", "!"])), min_size=1, max_size=30))
def test_the_diff_shown_turns_the_old_text_into_the_new(rows):
    old, new = [word for word, _ in rows], [word + added for word, added in rows]
    patched = list(old)

    for hunk in _diff("\n".join(old) + "\n", "\n".join(new) + "\n").split("@@ -")[1:]:
        header, *lines = hunk.removesuffix("\n").split("\n")
        start, length = map(int, header.split()[0].split(","))
        span = slice(start - 1, start - 1 + length)
        assert old[span] == [line[1:] for line in lines if line[0] != "+"]
        patched[span] = [line[1:] for line in lines if line[0] != "-"]

    assert patched == new
