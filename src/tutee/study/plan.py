"""What tells runs apart: the model, which is all that their numbers depend on, and a replicate."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from tutee.simulation.job import NUMERICS_VERSION, Job
from tutee.simulation.resolution import references
from tutee.study.definition import Condition, Study
from tutee.study.sources import source_name, sources


class Plan(NamedTuple):
    """A study, with a name for the model of each condition. Conditions may share a model."""

    study: Study
    sources: dict[str, bytes]
    digests: dict[str, str]
    """The SHA-256 of each source."""
    models: list[str]

    @classmethod
    def of(cls, study: Study) -> "Plan":
        """Work a study out."""
        found = sources(study)
        digests = {name: sha256(content).hexdigest() for name, content in found.items()}
        models = [_name(values) for values in essences(study, digests)]
        return cls(study, found, digests, models)

    def jobs(self) -> dict[str, Job]:
        """The distinct runs by key. Replicate 0 of every model comes first, then replicate 1."""
        firsts = {
            model: self._job(condition)
            for model, condition in zip(self.models, self.study.conditions, strict=True)
        }
        return {
            run_key(model, replicate): job._replace(replicate=replicate)
            for replicate in range(self.study.replicates)
            for model, job in firsts.items()
        }

    def _job(self, condition: Condition) -> Job:
        """Replicate 0, carrying only the attachments that it needs."""
        names = map(source_name, references(condition.settings)) if self.sources else ()
        held = self.study.attachments
        needed = {name: held[name] for name in names if name in held}
        return Job(condition.settings, 0, needed | condition.settings.task.objects())


def run_key(model: str, replicate: int) -> str:
    """The name of a run."""
    return f"{model}-{replicate}"


def essences(study: Study, digests: Mapping[str, str]) -> list[dict[str, Any]]:
    """For each condition, the settings that matter to it and the hashes of what they name."""
    found = []
    for condition, values in zip(study.conditions, study.identities, strict=True):
        named = references(condition.settings) if digests else ()
        names = (source_name(reference) for reference in named if reference.key in values)
        found.append(values | {f"the SHA-256 of {name}": digests.get(name) for name in names})
    return found


def _name(values: dict[str, Any]) -> str:
    return sha256(json.dumps([NUMERICS_VERSION, values], sort_keys=True).encode()).hexdigest()[:16]
