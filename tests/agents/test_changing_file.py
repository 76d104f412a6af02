import os

import pytest

from docsluice.agents import sources
from docsluice.schemas.states import Reason


def test_a_change_that_leaves_size_and_time_as_they_were_is_noticed(tmp_path, monkeypatch):
    """As when a write had begun before the read did, or fell in the same tick of the clock."""
    path, fstat, calls = tmp_path / "a.txt", os.fstat, []
    path.write_text("new old")
    first = path.stat()

    def finish_the_write_after_the_read(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            path.write_text("new new")
            os.utime(path, ns=(first.st_atime_ns, first.st_mtime_ns))
        return fstat(descriptor)

    monkeypatch.setattr(os, "fstat", finish_the_write_after_the_read)
    with pytest.raises(sources.NotFetched, match="changed") as problem:
        sources.fetch(path.as_uri(), [str(tmp_path)])
    assert problem.value.reason is Reason.SOURCE_UNAVAILABLE
