"""Keeping users' text from becoming a spreadsheet formula."""

import re


def inert(text: str) -> str:
    """Mark text that starts like a formula. Numbers and a lone sign stay as they are."""
    is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text)
    return f"'{text}" if re.match(r"\s*[-+=@].", text, re.DOTALL) and not is_number else text
