import io

from hypothesis import given
from hypothesis import strategies as st

from monitor.corpora.files import line_blocks
from monitor.records import MAX_RECORD_BYTES

LENGTHS = st.sampled_from([0, 1 << 16, MAX_RECORD_BYTES, MAX_RECORD_BYTES + (1 << 16), 3 * MAX_RECORD_BYTES])


@given(st.lists(st.tuples(LENGTHS, st.integers(-4, 4)), max_size=6), st.booleans())
def test_lines_are_whole_or_still_too_long_wherever_a_block_ends(lengths, ends_in_break):
    lines = [b"x" * (length + off) for length, off in lengths] + [b"last"]
    read = [
        line for block in line_blocks(io.BytesIO(b"\n".join(lines) + b"\n" * ends_in_break)) for line in block
    ]
    assert [min(len(line), MAX_RECORD_BYTES + 2) for line in read] == [
        min(len(line), MAX_RECORD_BYTES + 2) for line in lines
    ]
    assert max(map(len, read)) < 2 * MAX_RECORD_BYTES
