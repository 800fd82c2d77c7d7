"""Parses a production's class descriptions once. They are half the cost of opening a small file."""

from typing import Any

import uproot

_KEY_LENGTH = slice(14, 16)
# Those of the last file that needed any, by their stored bytes.
_last: tuple[bytes, Any, Any] | None = None


def adopt_streamers(file: Any) -> None:
    if (last := _last) and last[0] == _stored(file):
        file._streamers, file._streamer_rules = last[1:]


def remember_streamers(file: Any) -> None:
    global _last
    if file._streamers and (_last is None or _last[1] is not file._streamers):
        _last = _stored(file), file._streamers, file._streamer_rules


def _stored(file: Any) -> bytes:
    """Without the key, which has the date."""
    ends = file.fSeekInfo, file.fSeekInfo + file.fNbytesInfo
    record = bytes(file.chunk(*ends).get(*ends, uproot.Cursor(ends[0]), {}))
    return record[int.from_bytes(record[_KEY_LENGTH]) :]
