"""Hooks for MkDocs, by which the pages' links work on the site as they do in the repository."""

import re
from pathlib import Path

from mkdocs.structure.files import File

PROJECT = Path(__file__).parents[1]
TO_SOURCE = re.compile(r"\]\(((?:\.\./)*)\.\./((?:examples|src|tests)/[^)]+)\)")


def on_files(files, config):
    """Add the README as the home page, the changelog, and each source file that a page links to."""
    pages = "".join(page.content_string for page in files.documentation_pages())
    for name in {"LICENSE", *(name for _, name in TO_SOURCE.findall(pages))}:
        files.append(File.generated(config, f"{name}.txt", abs_src_path=str(PROJECT / name)))
    readme = (PROJECT / "README.md").read_text("utf-8")
    home = readme.replace("](docs/", "](").replace("](LICENSE)", "](LICENSE.txt)")
    files.append(File.generated(config, "index.md", content=home))
    files.append(File.generated(config, "CHANGELOG.md", abs_src_path=str(PROJECT / "CHANGELOG.md")))


def on_page_markdown(markdown, **_):
    return TO_SOURCE.sub(r"](\1\2.txt)", markdown)
