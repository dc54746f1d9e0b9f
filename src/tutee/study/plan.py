"""What tells runs apart: the model, which is all that their numbers depend on, and a replicate."""

import contextlib
import inspect
import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from tutee.errors import InputError
from tutee.simulation.job import NUMERICS_VERSION, Job
from tutee.simulation.resolution import declared, references
from tutee.study.definition import Condition, Study
from tutee.study.reading import file_of
from tutee.tasks.attachments import load_code


class Plan(NamedTuple):
    """A study, with a name for the model of each condition. Conditions may share a model."""

    study: Study
    sources: dict[str, bytes]
    """What a results folder keeps a copy of: the files, and the source of other code."""
    digests: dict[str, str]
    """The SHA-256 of each source."""
    models: list[str]

    @classmethod
    def of(cls, study: Study) -> "Plan":
        """Returns a study's plan. This may import users' code."""
        sources = _sources(study)
        digests = {name: sha256(content).hexdigest() for name, content in sources.items()}
        return cls(study, sources, digests, model_names(study, digests))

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
        """Replicate 0, without the data files and objects that only other conditions need."""
        job = self.study.job(condition, 0)
        others = {each.text for each in self.study.references}
        if others:
            others -= {each.text for each in references(condition.settings)}
        needed = {name: held for name, held in job.attachments.items() if name not in others}
        return job._replace(attachments=needed | condition.settings.task.objects())


def run_key(model: str, replicate: int) -> str:
    """The name of a run."""
    return f"{model}-{replicate}"


def model_values(study: Study, digests: Mapping[str, str]) -> list[dict[str, Any]]:
    """For each condition, the settings that matter to it and the hashes of the files they name."""
    found = []
    for condition, values in zip(study.conditions, study.identities, strict=True):
        named = references(condition.settings) if digests else ()
        files = filter(None, (file_of(reference) for reference in named if reference.key in values))
        found.append(values | {f"the SHA-256 of {name}": digests.get(name) for name in files})
    return found


def model_names(study: Study, digests: Mapping[str, str]) -> list[str]:
    """For each condition, a hash of its `model_values`.

    A setting at its declared default is left out, so adding a setting to tutee renames nothing.
    """
    names = []
    for condition, values in zip(study.conditions, model_values(study, digests), strict=True):
        fields = declared(type(condition.settings.task))
        chosen = {k: v for k, v in values.items() if k not in fields or v != fields[k].default}
        text = json.dumps([NUMERICS_VERSION, values["task.kind"], chosen], sort_keys=True)
        names.append(sha256(text.encode()).hexdigest()[:16])
    return names


def _sources(study: Study) -> dict[str, bytes]:
    found = {name: held for name, held in study.attachments.items() if isinstance(held, bytes)}
    for reference in study.references:
        if (file := file_of(reference)) and file not in found:
            raise InputError(f"{reference.key}: {file} is not attached; use tutee.load")
        if not file:
            # Only for the reader's information. Code that cannot be loaded fails the trial.
            with contextlib.suppress(InputError, OSError, TypeError):
                code = load_code(reference.text, study.attachments)
                found[reference.text] = inspect.getsource(code).encode()
    return found
