import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_sandbox.framing import FramingError, encode_message, read_message

WORDS = st.text(list("aé😀\r\n:"))
MESSAGES = st.lists(st.dictionaries(WORDS, WORDS | st.integers(), max_size=3), max_size=4)


@settings(derandomize=True, deadline=None)
@given(MESSAGES, st.integers(1, 20))
def test_whole_messages_are_read_back_and_a_cut_one_is_the_end(messages, cut):
    data = b"".join(map(encode_message, messages)) + encode_message({"last": 1})[:-cut]
    stream = io.BytesIO(data)

    assert list(iter(lambda: read_message(stream), None)) == messages


def test_other_headers_and_other_case_are_accepted():
    data = 'Content-Type: x\r\ncontent-length:  12\r\n\r\n{"a":"😀"}'.encode()

    assert read_message(io.BytesIO(data)) == {"a": "😀"}


@pytest.mark.parametrize(
    "data",
    [
        b"Content-Length: -1\r\n\r\n",
        b"Content-Length: 99999999999\r\n\r\n",
        b"Content-Length: 2\r\n\r\n[]",
        b"Content-Length: 1\r\n\r\n{",
        b"chatter\n" * 2000,
    ],
    ids=["negative", "huge", "not an object", "not JSON", "no header"],
)
def test_what_is_not_a_framed_object_is_refused(data):
    with pytest.raises(FramingError):
        read_message(io.BytesIO(data))
