import base64
import dataclasses
import re
from html.parser import HTMLParser

import polars as pl
import pytest

from tutee.analysis.report.page import Chapter, Panel, write_report
from tutee.analysis.results import Results

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.words).split())
        self.figures = {file.stem for file in path.parent.glob("figures/*.png")}

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.words.append(data)

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]

    def plots(self, results):
        return {name.removeprefix(f"{results.study.name}-") for name in self.figures}


def test_a_report_stands_alone_and_has_every_part(game, tmp_path):
    verdicts = pl.DataFrame({"id": ["P1", "P2"], "verdict": ["supported", "withheld"]})
    panel = Panel("Claims", "Two claims.", verdicts, game.plot("chance"))
    chapter = Chapter(game, "Noughts", {"teaching": "Long paper, figure 10"})
    page = Page(write_report(tmp_path, [chapter], title="All", preface=[panel]))

    curves = {"fitness", "teaching", "genotypic", "phenotypic", "games", "structure"}
    assert page.plots(game) == curves | {"claims", "network", "genome", "boards", "boards-last"}
    embedded = {base64.b64decode(source.partition(",")[2]) for source in page.values("src")}
    assert embedded == {file.read_bytes() for file in tmp_path.glob("figures/*.svg")}
    assert set(page.values("href")) <= {"data:,", *(f"#{name}" for name in page.values("id"))}
    assert re.search(r"Figure 2\. Mean fitness at birth[^:]*: Long paper, figure 10", page.text)
    assert {"verdict supported", "verdict withheld"} <= set(page.values("class"))
    assert "setting evolution culture culture.enabled false true" in page.text
    assert "population.size 6" in page.text
    assert "p (Holm)" in page.text


def test_a_half_finished_sweep_says_what_is_missing(swept, altered, tmp_path):
    done = (pl.col("replicate") == 0) & (pl.col("condition") < 3)
    page = Page(altered(swept, done, "failed", "<script>disk on fire").report(tmp_path))
    assert "3 of 24" in page.text
    assert "evolution, network.hidden = [2] 1\N{EN DASH}2 failed <script>disk on fire" in page.text
    assert "script" not in {tag for tag, _ in page.tags}
    assert "culture.cycles no effect 25; 1; 5" in page.text
    assert {"sweep-fitness_mean", "sweep-difference", "sweep-drop"} <= page.plots(swept)


def test_no_finished_run_leaves_the_settings(parity, altered, tmp_path):
    page = Page(altered(parity, pl.lit(False)).report(tmp_path))
    assert "No run has finished" in page.text
    assert "task.bits 3" in page.text
    assert page.figures == set()


def test_the_least_study_with_awkward_names(make, altered, tmp_path):
    arms = {"<i>a</i>": {}, "b": {"culture.cycles": 1}}
    least = make({"replicates": 1, "generations": 1, "measures.record": [], "arms": arms})
    own = altered(least, **{"../Mine": pl.lit(1.0), "mine": pl.lit(2.0)})
    chapter = Chapter(own, "<i>title</i>", {"genotypic": "Short paper, figure 2"})
    page = Page(write_report(tmp_path / "new", [chapter], title="<i>"))
    assert page.plots(least) == {"fitness", "mine", "mine-3", "network", "genome"}
    assert "No counterpart of: Short paper, figure 2" in page.text
    assert "i" not in {tag for tag, _ in page.tags}
    assert not re.search(r"\b(nan|inf|None)\b", page.text)


def test_letters_that_the_font_lacks_get_one_plain_warning(make, tmp_path, caplog):
    least = make({"replicates": 1, "generations": 1, "measures.record": [], "arms": {"文化": {}}})
    assert "文化" in Page(least.report(tmp_path)).text
    assert caplog.text.count("font.family") == 1


def test_a_report_says_near_its_top_how_the_task_was_read(parity, altered, tmp_path):
    outcome = altered(parity, pl.lit(False)).outcome
    provenance = {**outcome.provenance, "tasks": ["a.csv: 90 rows\nLeft out: <b>id</b>"]}
    page = Page(Results(dataclasses.replace(outcome, provenance=provenance)).report(tmp_path))
    assert "How the task was read a.csv: 90 rows Left out: <b>id</b> Failed and" in page.text
    assert page.text.count("90 rows") == 1
