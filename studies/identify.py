"""Finds the readings that fit the papers' descriptions, as identification.toml lays down.

It writes them to the paper's admitted.toml, counts the others in identification.csv, and prints the
presets' reading. It takes several minutes.

Usage: python studies/identify.py
"""

import math
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w

import tutee
from tutee.analysis.claims import Evidence
from tutee.api.running import runner
from tutee.replication.presets import PRESETS
from tutee.replication.readings import descriptions, holds
from tutee.simulation.dotted_keys import flatten

HERE = Path(__file__).parent
PAPER = PRESETS["parity"].paper
PLAN = PAPER.read("identification")
GAMES = "tic-tac-toe", "connect-four"
READINGS_AT_ONCE = 100


def draw(number, attempt=0):
    """Returns a value for each open question. Attempts differ in the games' settings alone."""
    values = []
    for place, question in enumerate(PLAN["open"]):
        anew = attempt if set(question.get("presets", ())) & set(GAMES) else 0
        rng = np.random.default_rng([PLAN["seed"], number, place, anew])
        if "range" in question:
            values.append(float(f"{math.exp(rng.uniform(*np.log(question['range']))):.2g}"))
        else:
            values.append(question["choices"][rng.integers(len(question["choices"]))])
    return values


def as_reading(values):
    """Returns a draw in the form of a named reading."""
    groups = {(): flatten(PLAN["fixed"])}
    for question, value in zip(PLAN["open"], values, strict=True):
        settings = {question["key"]: value} if "key" in question else flatten(value)
        groups.setdefault(tuple(question.get("presets", ())), {}).update(settings)
    return {"settings": [({"presets": list(k)} if k else {}) | v for k, v in groups.items()]}


def sift(workers, preset, draws, replicates):
    """Returns the first description that each draw fails on a preset, or "" if it fits."""
    failed = dict.fromkeys(draws, "")
    for arm, keys in PRESETS[preset].table()["arms"].items():
        for wanted, design in stages(descriptions(preset, arm), arm):
            design |= {"seed": PLAN["seed"], "replicates": replicates[preset], "claims": []}
            left = [number for number in draws if not failed[number]]
            for start in range(0, len(left), READINGS_AT_ONCE):
                batch = {n: as_reading(draws[n]) for n in left[start : start + READINGS_AT_ONCE]}
                design["arms"] = {
                    str(n): PRESETS[preset].settings_of(batch[n]) | keys for n in batch
                }
                evidence = Evidence(
                    workers.run(tutee.load(PRESETS[preset].table() | design)).outcome
                )
                for number in batch:
                    moved = (each.moved({arm: str(number)}) for each in wanted)
                    failed[number] = next((d.id for d in moved if not holds(evidence, d)), "")
        print(f"{preset}, {arm}: {list(failed.values()).count('')} fit", flush=True)
    return failed


def stages(wanted, arm):
    """Yields descriptions with the size of run that they need. Short runs rule most draws out."""
    for each in wanted if arm == "evolution" else ():
        if each.id in ("D1", "D2"):
            yield [each], {"generations": each.generations[0][1], "measures.record": []}
    diversity = ["genotypic_diversity"] * any("diversity" in each.measure for each in wanted)
    yield wanted, {"measures.record": ["innate_fitness", *diversity]}


def distance(one, other):
    """Returns Gower's distance between two draws."""
    gaps = [
        abs(math.log(a / b)) / math.log(q["range"][1] / q["range"][0]) if "range" in q else a != b
        for q, a, b in zip(PLAN["open"], one, other, strict=True)
    ]
    return sum(gaps) / len(gaps)


def main(workers):
    rows, admitted = [], {}

    def fitting(preset, draws):
        failed = sift(workers, preset, draws, PLAN["replicates"])
        rows.extend({"preset": preset, "fails": each or "none"} for each in failed.values())
        return {number: values for number, values in draws.items() if not failed[number]}

    waiting = fitting("parity", {number: draw(number) for number in range(PLAN["draws"])})
    for attempt in range(PLAN["tries"]):
        draws = {number: draw(number, attempt) for number in waiting if number not in admitted}
        for game in GAMES:
            draws = fitting(game, draws)
        admitted |= draws
    counts = pl.DataFrame(rows).group_by("preset", "fails", maintain_order=True).len("draws")
    counts.sort("preset", "fails").write_csv(HERE / "identification.csv")

    spread = {n: sum(distance(admitted[n], other) for other in admitted.values()) for n in admitted}
    ranked = sorted(admitted, key=lambda number: (spread[number], number))
    readings = {f"draw-{number}": as_reading(admitted[number]) for number in ranked}
    head = "# The readings that fit the descriptions, most central first. By studies/identify.py.\n"
    (PAPER.folder / "admitted.toml").write_text(head + tomli_w.dumps(readings))
    for number in ranked:
        one, runs = {number: admitted[number]}, PLAN["confirming_replicates"]
        failures = (sift(workers, preset, one, runs)[number] for preset in ("parity", *GAMES))
        if failure := next(filter(None, failures), ""):
            print(f"draw-{number} is passed over: with more runs it fails {failure}")
        else:
            return print(f"The presets are draw-{number}: {readings[f'draw-{number}']}")
    raise SystemExit("No admitted reading fits with more runs.")


if __name__ == "__main__":
    with runner(progress=False) as opened:
        main(opened)
