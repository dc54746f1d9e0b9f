"""Runs all that docs/replication.md reports, and rewrites that page's tables and figures.

It resumes like any study. Usage: python studies/replicate.py [RESULTS_FOLDER]
"""

import re
import shutil
import sys
from pathlib import Path

import polars as pl
import tuning
from identify import PAPER, PLAN, as_reading, draw

import tutee
from tutee.analysis.measures import per_run, within
from tutee.api.reproduction import run_studies, studies_for, write_verdicts
from tutee.replication.presets import PRESETS
from tutee.replication.readings import claims_by_reading
from tutee.replication.report import judge_presets

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
BEFORE = 180, 200
OTHER_SEEDS = 2, 3
UNSIFTED, UNSIFTED_RUNS = 24, 4
"""The first so many draws are run whether or not they fit the descriptions."""
FIGURES = [
    "claims-by-readings",
    "parity-teaching",
    "parity-genotypic",
    "parity-phenotypic",
    "tic-tac-toe-teaching",
    "connect-four-teaching",
    "parity-periodic-error",
]


def markdown(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def interval(effect, low, high):
    return f"{effect:+.3f} ({low:+.3f} to {high:+.3f})"


def verdict_table(claims, others, unsifted):
    shares, rows = dict(unsifted.group_by("id").agg(pl.mean("holds")).rows()), []
    for place, claim in enumerate(claims.rows(named=True)):
        mark = {"yes": "", "partly": " †", "no": " ‡"}[claim["evidence"]]
        dissent = [v for other in others if (v := other["verdict"][place]) != claim["verdict"]]
        rows.append(
            (
                claim["id"] + mark,
                claim["claim"],
                f"**{claim['verdict']}**",
                interval(claim["effect"], claim["low"], claim["high"]),
                claim["runs"],
                ", ".join(dissent) or "same",
                "" if claim["agreeing"] is None else f"{claim['agreeing']:.0%}",
                f"{claim['holds_in']:.0%} / {shares[claim['id']]:.0%}",
            )
        )
    heads = "Id", "Claim", "Verdict", "Effect (95%)", "Runs", "Other seeds", "Agree", "Holds in"
    return markdown(heads, rows)


def description_table():
    counts, rows = pl.read_csv(HERE / "identification.csv"), []
    for each in PLAN["descriptions"]:
        failing = counts.filter(fails=each["id"])["preset", "draws"].rows()
        bound = each.get("value", each.get("margin"))
        threshold = f"{bound:.0%}" if each.get("scale") == "log" else bound
        ruled_out = ", ".join(f"{draws:,} on {preset}" for preset, draws in failing) or "none"
        rows.append((each["text"], each["source"], threshold, ruled_out))
    return markdown(("Description", "Source", "Threshold", "Draws that failed it first"), rows)


def tuning_table(folder):
    rows = []
    for preset in tuning.BUDGETS:
        found = tuning.compare(preset, folder)
        fitness, leads = found["fitness"], found["leads"]
        rows.append(
            (
                preset,
                "{} x {}, then {}".format(*tuning.BUDGETS[preset]),
                f"{fitness['evolution']:.3f}",
                f"{fitness['culture']:.3f}",
                interval(*leads["evolution"]),
                f"{interval(*leads['longer'])}, after {found['longer']:,}",
            )
        )
    leads = "Lead at equal generations", "Lead at equal cost"
    return markdown(("Task", "Draws x runs", "Best evolution", "Best culture", *leads), rows)


def control_table(results):
    columns = "fitness_mean", "innate_fitness_mean", "genotypic_diversity"
    runs = per_run(within(results.generations, BEFORE), columns)
    means = runs.group_by("condition").agg(pl.col(columns).mean())
    found = results.compare("fitness_mean", baseline="evolution", generations=BEFORE)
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


def reproduce(folder, overrides, readings=False):
    return run_studies(studies_for(folder, (), overrides, readings), None, None)


def unsifted_readings(folder):
    draws, studies = {f"draw-{n}": as_reading(draw(n)) for n in range(UNSIFTED)}, {}
    for name in PAPER.content["presets"]:
        study = tutee.load(name, {"replicates": UNSIFTED_RUNS})
        studies[folder / name] = PRESETS[name].varied(study, draws)
    return claims_by_reading(by_name(run_studies(studies, None, None)))


def by_name(results):
    return {path.name: each for path, each in results.items()}


def main(root="results/replication"):
    root = Path(root)
    folder = root / "reproduce"
    claims = write_verdicts(folder, reproduce(folder, {}, readings=True)).claims
    others = [
        judge_presets(by_name(reproduce(root / f"seed-{seed}", {"seed": seed}))).claims
        for seed in OTHER_SEEDS
    ]
    controls = tutee.run(tutee.load(HERE / "controls.toml"), out=root / "controls")
    tables = {
        "verdicts": verdict_table(claims, others, unsifted_readings(root / "unsifted")),
        "descriptions": description_table(),
        "tuning": tuning_table(root / "tuning"),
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
