"""Removing the comments of an edge list or a list of weights. Its lines stay in place.

# and % mark a comment, except where they could be part of a cell, as in #python or #N/A.
"""

import re
from collections.abc import Callable

from cliquekit._io.layout import Row

_MARK = "[#%]"
COMMENT = f"{_MARK}.*"
SAMPLED_CHARACTERS = 100_000

_LAST_ON_TOP = re.compile(
    rf"(?:{COMMENT}\n)*?(?P<mark>{_MARK}+ *)(?P<comment>.*)\n(?!{_MARK})(?P<row>.*)"
)
_SET_OFF_BY_SPACE = re.compile(rf"^[ \t]*{_MARK}+(?:[ \t].*)?$|(?<! ) +# .*", re.MULTILINE)
_AMONG_NUMBERS = re.compile(r"^[ \t]*%.*|#(?!N/A|[A-Z/0]+[!?]).*", re.MULTILINE)
_AMONG_DELIMITED_NAMES = re.compile(rf"^{_MARK}[^,;\t\n]*$", re.MULTILINE)
_AMONG_SPACED_NAMES = re.compile(f"^{COMMENT}", re.MULTILINE)
_MARKED_SECOND_NAME = re.compile(rf"\S+ +{_MARK}\S")
_LETTER_BUT_E = re.compile(r"[^\W\deE]")


def without_comments(text: str, is_header: Callable[[Row], bool]) -> str:
    if "#" not in text and "%" not in text:
        return text
    text = _SET_OFF_BY_SPACE.sub("", _with_header_uncommented(text, is_header))
    # Whether a mark with no space after it starts a comment depends on the other rows.
    lines = text[:SAMPLED_CHARACTERS].split("\n")
    unmarked = [line for line in lines if line and not re.match(_MARK, line)]
    later = "\n".join(line.partition("#")[0] for line in unmarked[len(unmarked) // 2 :])
    if later and not _LETTER_BUT_E.search(later):
        return _AMONG_NUMBERS.sub("", text)
    if re.search("[,;\t]", later or text):
        return _AMONG_DELIMITED_NAMES.sub("", text)
    if any(map(_MARKED_SECOND_NAME.match, lines)):
        return text
    return _AMONG_SPACED_NAMES.sub("", text)


def _with_header_uncommented(text: str, is_header: Callable[[Row], bool]) -> str:
    """NumPy writes its header as a comment."""
    if top := _LAST_ON_TOP.match(text, endpos=SAMPLED_CHARACTERS):
        names, cells = (re.split(r"[\s,;]+", line.strip()) for line in top.group("comment", "row"))
        if is_header(names) and len(names) == len(cells):
            return text[: top.start("mark")] + text[top.end("mark") :]
    return text
