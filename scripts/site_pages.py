"""Adapt the manual for MkDocs, so that its links work on the site as in the repository."""

import re
from pathlib import Path

from mkdocs.structure.files import File

PROJECT = Path(__file__).parents[1]
SOURCE_LINK = re.compile(r"\]\(((?:\.\./)*)\.\./((?:examples|src|tests)/[^)]+)\)")


def on_files(files, config):
    """Add the README as the home page, the changelog, and each source file that a page links to."""
    pages = "".join(page.content_string for page in files.documentation_pages())
    for name in {"LICENSE", *(name for _, name in SOURCE_LINK.findall(pages))}:
        files.append(File.generated(config, f"{name}.txt", abs_src_path=str(PROJECT / name)))
    readme = (PROJECT / "README.md").read_text("utf-8")
    home = readme.replace("](docs/", "](").replace("](LICENSE)", "](LICENSE.txt)")
    files.append(File.generated(config, "index.md", content=home))
    files.append(File.generated(config, "CHANGELOG.md", abs_src_path=str(PROJECT / "CHANGELOG.md")))


def on_page_markdown(markdown, **_):
    """Point a page's links to source files at the .txt copies that the site serves."""
    return SOURCE_LINK.sub(r"](\1\2.txt)", markdown)
