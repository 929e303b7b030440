"""Keep a spreadsheet from running a cell of a CSV file as a formula.

Such a cell is written with an apostrophe in front, and read without it. Text that already has
apostrophes before a formula gets one more, so that every value is read back as it was. Other text
that starts with an apostrophe, such as 'tis, is left alone both ways.

The functions take whole lines in the format of `base.conversion`, and never loop over rows.
"""

import re

_NUMBER = rb"[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)[eE][+-]?[0-9]+|[+-](?i:inf|infinity)"
"""This matches the signed numbers that have a letter in them."""
_DIGITS_AND_PUNCTUATION = rb"[+-][ (.,]*+[0-9][0-9 ().,:/-]*+(?: ?(?:x|ext\.?) ?[0-9]+)?"
"""This matches other signed numbers, times, and phone numbers with or without an extension."""
_FORMULA = rb"'*+(?: |\\[tnr])*+(?:[=@]|(?!(?:%b|%b)[\t\n])[+-])" % (
    _NUMBER,
    _DIGITS_AND_PUNCTUATION,
)
"""This matches the start of a formula. Some spreadsheets pass over white space before one."""

_DELIMITER_BEFORE_FORMULA = re.compile(rb"[\t\n](?=[-+=@' \\])(?=%b)" % _FORMULA)
_ADDED_APOSTROPHE = re.compile(rb"'(?<![^\t\n]')(?=%b)" % _FORMULA)


def escape_formulas(lines: bytes) -> bytes:
    """Put an apostrophe before each field that would be a formula."""
    # With a line break in front, the first field has a delimiter like any other.
    return _DELIMITER_BEFORE_FORMULA.sub(rb"\g<0>'", b"\n" + lines)[1:]


def unescape_formulas(lines: bytes) -> bytes:
    """Remove the apostrophes that `escape_formulas` adds."""
    return _ADDED_APOSTROPHE.sub(b"", lines)
