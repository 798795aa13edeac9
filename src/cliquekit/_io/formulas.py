"""Keep spreadsheets from running users' text in a CSV file as a formula."""

import re


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    That is text that starts with =, +, - or @. Numbers and a lone sign stay as they are.
    """
    is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text)
    return f"'{text}" if re.match(r"\s*[-+=@].", text, re.DOTALL) and not is_number else text
