"""The quick way through a block of a table that holds nothing but numbers."""

import io

import numpy as np

# A smaller block is parsed before pyarrow would have loaded.
_FEWEST_BYTES = 2**18
_IN_NUMBERS = b"0123456789.eE+- \n"
_SPACE, _NEWLINE = b" \n"


def plain_numbers(
    text: bytes, delimiter: str | None, width: int, used: list[int]
) -> np.ndarray | None:
    """The used columns; or None if any line is unusual, or wrong."""
    mark = (delimiter or " ").encode()
    text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
    if len(text) < _FEWEST_BYTES or text.translate(None, _IN_NUMBERS + mark):
        return None
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(width)))
    types = {names[index]: pa.float64() for index in used}
    try:
        table = csv.read_csv(
            io.BytesIO(text if delimiter else _single_spaced(text)),
            csv.ReadOptions(use_threads=False, column_names=names, block_size=2 * len(text)),
            csv.ParseOptions(delimiter=mark.decode()),
            csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    return np.stack([table[names[index]].to_numpy() for index in used]).T


def _single_spaced(text: bytes) -> bytes:
    letters = np.frombuffer(text, np.uint8)
    is_needless = (letters == _SPACE) & np.r_[True, letters[:-1] <= _SPACE]
    text = letters[~is_needless].tobytes() if is_needless.any() else text
    letters = np.frombuffer(text, np.uint8)
    is_last = (letters[:-1] == _SPACE) & (letters[1:] == _NEWLINE)
    return letters[np.r_[~is_last, True]].tobytes() if is_last.any() else text
