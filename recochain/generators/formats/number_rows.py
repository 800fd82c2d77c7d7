"""Parses rows of numbers as Fortran and C write them.

NumPy's parser takes neither D exponents nor columns that run together, and is half as fast.
"""

import numpy as np

from recochain.jit import kernel

_POWERS = 10.0 ** np.arange(309)
_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE = b"\n +-.09"
_E, _D, _LOWER_CASE = ord("e"), ord("d"), 32


@kernel
def parse_rows(text: np.ndarray, start: int, out: np.ndarray) -> tuple[int, np.int64, int, bool]:
    """Fill `out` from `text`, which ends with a newline. Empty lines are passed over.

    Returns the rows filled, where it stopped, the lines passed, and whether it stopped at a
    line that is not a row of `out`'s width.
    """
    n_rows, n_columns = out.shape
    one = np.uint64(1)  # unsigned positions spare numba's handling of negative ones
    at, row, lines = np.uint64(start), 0, 0
    while row < n_rows and at < len(text):
        line_start, column = at, 0
        while True:
            while text[at] <= _SPACE and text[at] != _NEWLINE:
                at += one
            if text[at] == _NEWLINE:
                break
            is_negative = text[at] == _MINUS
            at += np.uint64(is_negative | (text[at] == _PLUS))
            mantissa, digits, exponent, has_point = 0, 0, 0, False
            while True:
                if _ZERO <= text[at] <= _NINE:
                    if mantissa < 10**17:
                        mantissa = 10 * mantissa + (text[at] - _ZERO)
                        exponent -= has_point
                    else:
                        exponent += not has_point
                    digits += 1
                elif text[at] == _POINT and not has_point:
                    has_point = True
                else:
                    break
                at += one
            if digits and (text[at] | _LOWER_CASE == _E or text[at] | _LOWER_CASE == _D):
                at += one
                sign = -1 if text[at] == _MINUS else 1
                at += np.uint64((text[at] == _MINUS) | (text[at] == _PLUS))
                power = digits = 0
                while _ZERO <= text[at] <= _NINE:
                    power, digits = min(10 * power + (text[at] - _ZERO), 9999), digits + 1
                    at += one
                exponent += sign * power
            # A minus sign may start the next column with no space before it.
            is_ended = text[at] <= _SPACE or text[at] == _MINUS
            if not digits or not is_ended or column == n_columns or exponent > 290:
                return row, np.int64(line_start), lines, True
            scale = _POWERS[min(abs(exponent), 308)]
            value = mantissa / scale if exponent < 0 else mantissa * scale
            out[row, column] = -value if is_negative else value
            column += 1
        if 0 < column < n_columns:
            return row, np.int64(line_start), lines, True
        at += one
        row, lines = row + (column > 0), lines + 1
    return row, np.int64(at), lines, False
