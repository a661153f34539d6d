import errno
import os
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.learning.archive import writing

SIZES = st.integers(0, 20_000) | st.sampled_from([4096, 8192])


@settings(max_examples=25, deadline=None)
@given(st.lists(SIZES, max_size=4))
def test_a_file_holds_its_parts_and_no_more(tmp_path_factory, sizes):
    parts, path = [os.urandom(size) for size in sizes], tmp_path_factory.getbasetemp() / "parts"
    with patch.multiple(writing, _LARGE_BYTES=5000, _CHUNK_BYTES=8192):
        writing.Writer().write(path, parts)
    assert path.read_bytes() == b"".join(parts)


def test_a_file_system_that_must_use_its_cache_is_written_to_all_the_same(tmp_path):
    with patch.object(os, "open", side_effect=OSError(errno.EINVAL, "no direct writing")):
        writing.Writer().write(tmp_path / "file", [b"head", data := os.urandom(2**20)])
    assert (tmp_path / "file").read_bytes() == b"head" + data
