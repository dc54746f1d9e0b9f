"""The presets stand by themselves."""

import pytest

import tutee
from tutee.replication.presets import PRESETS
from tutee.simulation.dotted_keys import dotted


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_gives_every_setting_of_the_model_itself(name):
    study = tutee.load(name)
    settings = study.conditions[0].settings
    tables = "network.", "evolution.", "culture.", "learning."
    model = {key for key in dotted(settings) if key.startswith(tables)}
    assert {*model, *settings.task.defaults} - {*study.base, *study.arms["culture"]} == set()
