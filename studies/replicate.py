"""Run all that docs/replication.md reports, and rewrite that page's tables and figures.

Resumes like any study. Usage: python studies/replicate.py [RESULTS_FOLDER]
"""

import re
import shutil
import sys
from pathlib import Path

import polars as pl

import tutee
from tutee.analysis.measures import per_run, within
from tutee.api.reproduction import carry_out, conclude, studies_for
from tutee.replication.claims import BEFORE
from tutee.replication.presets import PRESETS
from tutee.replication.readings import prefix
from tutee.replication.report import PRESETS_ROW
from tutee.replication.verdicts import Evidence, judge
from tutee.simulation.dotted_keys import dotted

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
VERDICTS = "supported", "inconclusive", "contradicted"
FIGURES = [
    "claims-by-readings",
    "parity-teaching",
    "parity-genotypic",
    "parity-phenotypic",
    "tic-tac-toe-teaching",
    "tic-tac-toe-genotypic",
    "connect-four-teaching",
    "parity-single-error",
    "parity-periodic-error",
]
MOST_NAMED = 3


def markdown(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def tally(verdicts):
    return [list(verdicts).count(name) for name in VERDICTS]


def verdict_table(claims, readings, explored):
    rows = []
    for claim, text, source, verdict in claims.select("id", "claim", "source", "verdict").rows():
        others = readings.filter(pl.col("reading") != PRESETS_ROW, id=claim)["verdict"]
        counts = " / ".join(map(str, tally(others)))
        rows.append((claim, text, source, f"**{verdict}**", counts, explored[claim]))
    return markdown(("Id", "Claim", "Source", "Presets", "Other readings", "Exploratory"), rows)


def part_table(parts, claims):
    """The parts that keep a claim from support; all of them where only the correction does."""
    unsupported = claims.filter(pl.col("verdict") != "supported")["id"].implode()
    holds = pl.col("verdict") == "supported"
    blamed = parts.filter(pl.col("id").is_in(unsupported), ~holds | holds.all().over("id"))
    numbers = blamed.select("id", "part", "difference", "low", "high", "verdict").rows()
    rows = [
        (claim, part, f"{mean:+.3f}", f"{low:+.3f} to {high:+.3f}", verdict)
        for claim, part, mean, low, high, verdict in numbers
    ]
    return markdown(("Id", "Part", "Difference", "95% interval", "Before correction"), rows)


def rescue_table(claims, readings, explored):
    """For each claim that the presets do not support, the readings that do."""
    searched, rows = pl.read_csv(HERE / "search.csv"), []
    for claim in claims.filter(pl.col("verdict") != "supported")["id"]:
        names = readings.filter(id=claim, verdict="supported").sort("p_holds")["reading"].to_list()
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        tried = searched.drop_nulls(claim)
        found = tried.filter(pl.col(claim) == "supported")["combination"]
        example = f" (first: no. {found[0]})" if len(found) else ""
        singly = ", ".join(names[:MOST_NAMED]) + more or "none"
        rows.append((claim, singly, f"{len(found)} of {len(tried)}{example}", explored[claim]))
    return markdown(
        ("Id", "Single readings that support it", "Combinations that do", "Exploratory"), rows
    )


def calibration_table(results):
    rows = []
    for name, each in results.items():
        before = within(each.generations, (BEFORE.start, BEFORE.stop))
        runs = per_run(before, ["fitness_mean"]).group_by("condition")
        fitness = pl.col("fitness_mean")
        means = runs.agg(mean=fitness.mean(), error=fitness.std() / pl.len().sqrt()).sort("mean")
        place, mean, error = means.row(-1)
        arm, point, settings = each.study.conditions[place]
        keys, values = [*each.study.arms[arm], *point], dotted(settings)
        winner = ", ".join(f"`{key.partition('.')[2]}` {values[key]}" for key in keys)
        size = f"{len(means)} x {each.study.replicates}"
        rows.append(
            (name, size, winner, f"{mean:.3f} ± {error:.3f}", f"{means['mean'].median():.3f}")
        )
    return markdown(
        ("Study", "Points x runs", "Best point", "Its fitness ± s.e.", "Median point"), rows
    )


def control_table(results):
    columns = "fitness_mean", "innate_fitness_mean", "genotypic_diversity"
    runs = per_run(within(results.generations, (BEFORE.start, BEFORE.stop)), columns)
    means = runs.group_by("condition").agg(pl.col(columns).mean())
    found = results.compare(
        "fitness_mean", baseline="evolution", generations=(BEFORE.start, BEFORE.stop)
    )
    rows = []
    for place, (arm, point, _) in enumerate(results.study.conditions):
        gaps = found.filter(pl.col("task.kind") == point["task.kind"], arm=arm)
        gap = "".join(
            f"{g['difference']:+.3f} ({g['low']:+.3f} to {g['high']:+.3f}), {g['finding']}"
            for g in gaps.rows(named=True)
        )
        fitness, innate, genes = (f"{x:.3f}" for x in means.filter(condition=place).row(0)[1:])
        rows.append((point["task.kind"], arm, fitness, gap, innate, genes))
    heads = "Task", "Arm", "Fitness", "Against evolution", "Innate fitness", "Genotypic diversity"
    return markdown(heads, sorted(rows, key=lambda row: row[0]))


def main(root="results/replication"):
    root = Path(root)
    folder = root / "reproduce"
    claims = conclude(folder, carry_out(studies_for(folder, PRESETS, {}, True), None, None))
    readings, parts = (pl.read_csv(folder / name) for name in ("readings.csv", "claim-parts.csv"))
    files = [
        *sorted(HERE.glob("calibration/*.toml")),
        HERE / "controls.toml",
        HERE / "exploratory.toml",
    ]
    done = carry_out({root / path.stem: tutee.load(path) for path in files}, None, None)
    results = {path.name: each for path, each in done.items()}
    controls, exploratory = results.pop("controls"), results.pop("exploratory")
    confirmed = judge({name: Evidence(name, exploratory, prefix(name)) for name in PRESETS}).claims
    explored = dict(confirmed.select("id", "verdict").rows())

    literal = readings.filter(reading="most literal")["verdict"]
    totals = {
        "The presets": claims["verdict"],
        "Most literal": literal,
        "Exploratory, on fresh seeds": confirmed["verdict"],
    }
    tables = {
        "totals": markdown(
            ("Reading", *map(str.title, VERDICTS)), [(n, *tally(v)) for n, v in totals.items()]
        ),
        "verdicts": verdict_table(claims, readings, explored),
        "parts": part_table(parts, claims),
        "rescues": rescue_table(claims, readings, explored),
        "calibration": calibration_table(results),
        "controls": control_table(controls),
    }
    page = DOCS / "replication.md"
    marked = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    text = marked.sub(lambda m: f"{m[1]}{tables[m[2]]}\n{m[3]}", page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    for name in FIGURES:
        shutil.copy(folder / "figures" / f"{name}.png", DOCS / "images")


if __name__ == "__main__":
    main(*sys.argv[1:])
