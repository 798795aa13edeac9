"""Removing the comments of an edge list or a list of weights. Its lines stay in place."""

import re
from collections.abc import Callable

_SAMPLED_CHARACTERS = 100_000
_LAST_ON_TOP = re.compile(r"(?:[#%].*\n)*?([#%]+ *)(.*)\n(?![#%])(.*)")


def without_comments(text: str, is_header: Callable[[list[str]], bool]) -> str:
    if "#" not in text and "%" not in text:
        return text
    if top := _LAST_ON_TOP.match(text, endpos=_SAMPLED_CHARACTERS):
        names, cells = (re.split(r"[\s,;]+", line.strip()) for line in (top[2], top[3]))
        if is_header(names) and len(names) == len(cells):  # NumPy writes its header as a comment
            text = text[: top.start(1)] + text[top.end(1) :]
    text = re.sub(r"(?m)^[ \t]*[#%]+(?:[ \t].*)?$|(?<! ) +# .*", "", text)
    lines = text[:_SAMPLED_CHARACTERS].split("\n")
    others = [line for line in lines if line and line[0] not in "#%"]
    later = "\n".join(line.partition("#")[0] for line in others[len(others) // 2 :])
    if later and not re.search(r"[^\W\deE]", later):  # only numbers, but #N/A is no comment
        return re.sub(r"(?m)^[ \t]*%.*|#(?!N/A|[A-Z/0]+[!?]).*", "", text)
    # Among names, #python may be one.
    if re.search("[,;\t]", later or text):
        return re.sub(r"(?m)^[#%][^,;\t\n]*$", "", text)
    has_tags = any(re.match(r"\S+ +[#%]\S", line) for line in lines)
    return text if has_tags else re.sub(r"(?m)^[#%].*", "", text)
