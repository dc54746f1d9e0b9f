"""The model still behaves as the papers describe, and culture still has its effects."""

import pytest

import tutee
from tutee.analysis.claims import Evidence
from tutee.replication.presets import PRESETS
from tutee.replication.readings import claims_by_reading, descriptions, holds, with_agreement
from tutee.replication.report import judge_presets
from tutee.simulation.dotted_keys import dotted

PAPER = PRESETS["parity"].paper
PLAN, ADMITTED = PAPER.read("identification"), PAPER.read("admitted")
DESCRIBED = list(PLAN["replicates"])


def unmet(preset, overrides):
    design = {"seed": PLAN["seed"], "replicates": PLAN["replicates"][preset]}
    design["measures.record"] = ["innate_fitness", *["genotypic_diversity"] * (preset == "parity")]
    evidence = Evidence(tutee.run(tutee.load(preset, design | overrides), workers=1).outcome)
    wanted = [each for arm in ("evolution", "culture") for each in descriptions(preset, arm)]
    assert len(wanted) >= 7
    return {each.id for each in wanted if not holds(evidence, each)}


@pytest.mark.parametrize("preset", DESCRIBED)
def test_a_preset_fits_its_descriptions(preset):
    assert unmet(preset, {}) == set()


def test_the_model_that_was_tuned_for_evolution_does_not():
    assert unmet("parity", {"reading": "tuned-evolution"}) >= {"D1", "D5"}


def test_no_description_compares_the_arms():
    assert not any("baseline" in each for each in PLAN["descriptions"])


def test_on_parity_culture_is_fitter_drops_further_and_keeps_genes_diverse():
    design = {"replicates": 30, "measures.record": ["innate_fitness", "genotypic_diversity"]}
    claims = tutee.run(tutee.load("parity", design), workers=1).claims()
    supported = claims.filter(verdict="supported")["id"]
    assert {"P1", "P3", "P5", "P8"} <= set(supported)


def test_the_presets_are_one_of_the_admitted_readings():
    def settings(overrides):
        return [tutee.load(name, overrides).conditions for name in PAPER.content["presets"]]

    assert settings({}) in (settings({"reading": name}) for name in ADMITTED)


@pytest.mark.parametrize("name", DESCRIBED)
def test_a_built_in_task_has_the_model_of_its_preset_by_default(name):
    preset = dotted(tutee.load(name).conditions[1].settings)
    default = dotted(tutee.load({"task.kind": name}).conditions[0].settings)
    assert {key for key in preset if preset[key] != default[key]} <= {
        "environment.at",
        "population.size",
    }


def test_a_claim_holds_in_a_reading_by_that_readings_own_runs():
    study = tutee.load("parity", {"replicates": 2, "population.size": 20})
    readings = {"untaught": {"settings": [{"culture.rate": 0.0}]}, "usual": {"settings": []}}
    varied = tutee.run(PRESETS["parity"].varied(study, readings), workers=1)
    found = claims_by_reading({"parity": varied})
    assert found.filter(id="P6")["reading", "holds"].rows() == [
        ("untaught", False),
        ("usual", True),
    ]

    claims = judge_presets({"parity": tutee.run(study, workers=1)}).claims.filter(id="P6")
    three = found.vstack(found.filter(reading="usual"))
    for verdict, share in ("supported", 2 / 3), ("too small", 1 / 3), ("inconclusive", None):
        judged = claims.with_columns(verdict=claims["verdict"].replace("inconclusive", verdict))
        assert with_agreement(judged, three)["agreeing"].item() == pytest.approx(share)
