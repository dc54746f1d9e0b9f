"""MkDocs hooks that let one Markdown file read well both in the repository and on the site."""

import posixpath
import re
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
ROOT_PAGES = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
}
SOURCES = {page: source for source, page in ROOT_PAGES.items()}
RELATIVE_LINK = re.compile(r"\[([^\[\]]*)\]\((?!\w+:)([^)#\s]+)(#[^)]*)?\)")


def on_files(files, config):
    """Adds the pages at the top of the repository to the site."""
    for source, page in ROOT_PAGES.items():
        files.append(File.generated(config, page, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, **_):
    """Rewrites links for the site. A link to a file that is not on the site becomes its path."""
    uri = page.file.src_uri
    folder = posixpath.dirname(SOURCES.get(uri, f"docs/{uri}"))

    def rewrite(link):
        text, target, anchor = link.groups("")
        path = posixpath.normpath(posixpath.join(folder, target))
        if not (ROOT / path).exists():
            raise PluginError(f"{uri} links to {target}, which does not exist")
        if path not in ROOT_PAGES and not path.startswith("docs/"):
            return f"`{path}`" if path.endswith(text) else f"{text} (`{path}`)"
        on_site = ROOT_PAGES.get(path, path.removeprefix("docs/"))
        return f"[{text}]({posixpath.relpath(on_site, posixpath.dirname(uri) or '.')}{anchor})"

    return RELATIVE_LINK.sub(rewrite, markdown)
