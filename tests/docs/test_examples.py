"""The examples in the docs run, page by page, in an empty folder.

A block with a title is a file. Python blocks share one namespace, and of a shell block the lines
that call tutee are run.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import tutee

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


def steps(page):
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title or language == "python":
            yield title, text
        elif language == "sh":
            lines = (line for line in text.splitlines() if line.startswith("tutee "))
            yield from ((None, line) for line in lines)


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for title, text in steps(page):
        if title:
            Path(title).write_text(text, "utf-8")
        elif title is None:
            line, _, target = text.partition("#")[0].partition(" > ")
            done = subprocess.run([sys.executable, "-m", *shlex.split(line)], capture_output=True)
            assert done.returncode == 0, (text, done.stderr.decode())
            if target:
                Path(target.strip()).write_bytes(done.stdout)
        else:
            exec(compile(text, page.name, "exec"), namespace)


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]), ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("path", sorted((ROOT / "studies").rglob("*.toml")), ids=lambda p: p.name)
def test_shipped_studies_load_and_avoid_the_presets_seed(path):
    seeds = {condition.settings.seed for condition in tutee.load(path).conditions}
    assert tutee.load("parity").conditions[0].settings.seed not in seeds
