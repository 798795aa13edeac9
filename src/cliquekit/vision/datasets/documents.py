"""Parsing the JSON, YAML, XML and text files of a data set, and refusing those that are unsafe."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from lxml import etree

from cliquekit._io.errors import InputError

Element = etree._Element

_MAX_DEPTH = 50
_MAX_YAML_VALUES = 1_000_000  # with every alias written out
_XML_NAME = re.compile(r"[^\W\d][\w.-]*")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


@contextmanager
def refusing(path: Path, kind: str) -> Iterator[None]:
    """Turn what goes wrong while reading a file as this kind into an InputError."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: not {kind}: the key {error} is missing") from error
    except RecursionError as error:
        raise InputError(f"{path}: not {kind}: it is nested too deeply") from error
    except OverflowError as error:
        raise InputError(f"{path}: not {kind}: a number is too large") from error
    except (AttributeError, IndexError, TypeError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path}: not {kind}: {' '.join(str(error).split())}") from error


def load_json(path: Path) -> Any:
    with refusing(path, "usable JSON"):
        return json.loads(path.read_bytes())


def load_yaml(path: Path) -> Any:
    """Every value stays text, so that names such as "no" or "007" are not changed."""
    with refusing(path, "usable YAML"):
        stored = yaml.load(path.read_bytes(), yaml.BaseLoader)
        check_nesting(stored, _MAX_YAML_VALUES)
        return stored


def parse_xml(content: bytes | str) -> Element:
    """Parse XML without resolving entities or reaching the network."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    return etree.fromstring(content, parser)


def load_xml(path: Path) -> Element:
    try:
        return parse_xml(path.read_bytes())
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path}: not usable XML: {error.msg}. It must be whole, and in UTF-8 or in the "
            "encoding that its first line declares"
        ) from error


def load_lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8") from error


def check_nesting(value: Any, max_values: float = float("inf")) -> None:
    """Raise ValueError for a value that could not be written out again."""
    level, n_values = [value], 0
    for _ in range(_MAX_DEPTH):
        lists = [v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)]
        if (n_values := n_values + sum(map(len, lists))) > max_values:
            raise ValueError(f"with its aliases written out, it has over {max_values:,} values")
        if not (level := [item for each in lists for item in each]):
            return
    raise ValueError("it is nested too deeply")


def parse_value(text: str) -> Any:
    """Read text as the number or the flag that would be written in just that way."""
    if _PLAIN_NUMBER.fullmatch(text) and str(number := json.loads(text)) == text:
        return number
    return {"true": True, "false": False}.get(text, text)


def format_value(value: Any) -> str:
    """Write a value as text that XML can hold."""
    return _NOT_IN_XML.sub(" ", value if isinstance(value, str) else json.dumps(value))


def read_children(element: Element, known: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return the children that are not `known`, by their tags. Repeated ones form a list."""
    values: dict[str, list[Any]] = {}
    for child in element.iterchildren(etree.Element):
        if child.tag not in known:
            value = read_children(child) if len(child) else parse_value((child.text or "").strip())
            values.setdefault(str(child.tag), []).append(value)
    return {tag: each[0] if len(each) == 1 else each for tag, each in values.items()}


def write_children(parent: Element, values: dict[str, Any]) -> None:
    """Do the reverse of `read_children`. Values whose keys cannot be tags are left out."""
    for tag, value in values.items():
        if value is None or not is_xml_name(tag):
            continue
        for each in value if isinstance(value, list) else [value]:
            child = etree.SubElement(parent, tag)
            if isinstance(each, dict):
                write_children(child, each)
            else:
                child.text = format_value(each)


def is_xml_name(key: str) -> bool:
    try:
        return bool(_XML_NAME.fullmatch(key) and etree.QName(key))
    except ValueError:
        return False


def format_xml(root: Element) -> str:
    return etree.tostring(root, encoding="unicode", pretty_print=True)
