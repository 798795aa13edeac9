"""Parse the JSON, YAML, XML and text files of a data set, and refuse those that are unsafe."""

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
def reporting_parse_errors(path: Path, description: str) -> Iterator[None]:
    """Turn the errors of parsing a file into an InputError: "PATH: not DESCRIPTION: reason"."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: not {description}: the key {error} is missing") from error
    except RecursionError as error:
        raise InputError(f"{path}: not {description}: it is nested too deeply") from error
    except OverflowError as error:
        raise InputError(f"{path}: not {description}: a number is too large") from error
    except (AttributeError, IndexError, TypeError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path}: not {description}: {' '.join(str(error).split())}") from error


def load_json(path: Path) -> Any:
    """Parse a JSON file. Raise InputError if it is invalid."""
    with reporting_parse_errors(path, "usable JSON"):
        return json.loads(path.read_bytes())


def load_yaml(path: Path) -> Any:
    """Parse a YAML file, keeping every value as text so that "no" or "007" is not changed."""
    with reporting_parse_errors(path, "usable YAML"):
        document = yaml.load(path.read_bytes(), yaml.BaseLoader)
        check_nesting(document, _MAX_YAML_VALUES)
        return document


def parse_xml(content: bytes | str) -> Element:
    """Parse XML without resolving entities or reaching the network."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    return etree.fromstring(content, parser)


def load_xml(path: Path) -> Element:
    """Parse an XML file safely, and return its root. Raise InputError if it is invalid."""
    try:
        return parse_xml(path.read_bytes())
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path}: not usable XML: {error.msg}. It must be whole, and in UTF-8 or in the "
            "encoding that its first line declares"
        ) from error


def load_lines(path: Path) -> list[str]:
    """Read the lines of a UTF-8 text file, each without its surrounding whitespace."""
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8") from error


def check_nesting(value: Any, max_values: float = float("inf")) -> None:
    """Raise ValueError if lists and dicts are nested too deeply, or hold too many values.

    Such a value could not be written out again.
    """
    level, n_values = [value], 0
    for _ in range(_MAX_DEPTH):
        lists = [v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)]
        if (n_values := n_values + sum(map(len, lists))) > max_values:
            raise ValueError(f"with its aliases written out, it has over {max_values:,} values")
        if not (level := [item for items in lists for item in items]):
            return
    raise ValueError("it is nested too deeply")


def parse_value(text: str) -> Any:
    """Convert text to a number or a bool if that would be written back as the same text.

    Any other text, such as "007", is returned unchanged.
    """
    if _PLAIN_NUMBER.fullmatch(text) and str(number := json.loads(text)) == text:
        return number
    return {"true": True, "false": False}.get(text, text)


def format_value(value: Any) -> str:
    """Return a value as text for XML: a string as it is, and anything else as JSON.

    Characters that XML forbids become spaces.
    """
    return _NOT_IN_XML.sub(" ", value if isinstance(value, str) else json.dumps(value))


def read_children(element: Element, skipped_tags: tuple[str, ...] = ()) -> dict[str, Any]:
    """Convert an element's children to a nested dict by tag. A repeated tag gives a list."""
    values: dict[str, list[Any]] = {}
    for child in element.iterchildren(etree.Element):
        if child.tag not in skipped_tags:
            value = read_children(child) if len(child) else parse_value((child.text or "").strip())
            values.setdefault(str(child.tag), []).append(value)
    return {tag: items[0] if len(items) == 1 else items for tag, items in values.items()}


def write_children(parent: Element, values: dict[str, Any]) -> None:
    """Add a nested dict to an element as its children, the reverse of `read_children`.

    None, and values whose keys are not valid tags, are left out.
    """
    for tag, value in values.items():
        if value is None or not is_xml_name(tag):
            continue
        for item in value if isinstance(value, list) else [value]:
            child = etree.SubElement(parent, tag)
            if isinstance(item, dict):
                write_children(child, item)
            else:
                child.text = format_value(item)


def is_xml_name(key: str) -> bool:
    """Return whether `key` is valid as the name of an XML tag or attribute."""
    try:
        return bool(_XML_NAME.fullmatch(key) and etree.QName(key))
    except ValueError:
        return False


def format_xml(root: Element) -> str:
    return etree.tostring(root, encoding="unicode", pretty_print=True)
