"""Reads the published experiments from ``tutee/papers``, which has a folder of TOML for each paper.

Listing them imports nothing slow. docs/claims.md describes the files.
"""

import dataclasses
import json
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tutee.errors import InputError, unknown

if TYPE_CHECKING:
    from tutee.study.spec.definition import Study

DEFAULT_PAPER = "curran-oriordan"
SEPARATOR = ": "
"""Stands between a reading and an arm, in the name of an arm of `Preset.varied`."""
_KINDS = "stated", "assumed", "chosen"


class Paper(NamedTuple):
    """The content of a folder's paper.toml, and of the files in its readings/ by name."""

    name: str
    content: dict[str, Any]
    readings: dict[str, dict[str, Any]]
    folder: Path

    def read(self, name: str) -> dict[str, Any]:
        """Returns the content of a further file, which is empty if the paper has none."""
        return _read(path) if (path := self.folder / f"{name}.toml").exists() else {}


class Value(NamedTuple):
    """A preset's value of one setting."""

    value: Any
    kind: str
    """Stated by the experiment's paper, assumed from another paper, or chosen by us."""
    source: str


class Preset(NamedTuple):
    """An experiment. It gives a value for every setting of the model, so no default can move it."""

    name: str
    paper: Paper
    content: dict[str, Any]

    @property
    def title(self) -> str:
        """What the experiment is, in a line."""
        return str(self.content["title"])

    @property
    def figures(self) -> dict[str, str]:
        """The paper's figure for each plot: fitness, teaching, error, genotypic or phenotypic."""
        return dict(self.content.get("figures", {}))

    def get(self, key: str, default: Any) -> Any:
        """Returns an entry of the preset's file, or else of the paper's."""
        return self.content.get(key, self.paper.content.get(key, default))

    def values(self) -> dict[str, Value]:
        """Returns the value of each setting, by dotted key."""
        from tutee.simulation.dotted_keys import flatten

        return {
            key: Value(value, kind, source)
            for content in (self.paper.content, self.content)
            for kind in _KINDS
            for source, settings in content.get(kind, {}).items()
            for key, value in flatten(settings).items()
        }

    def table(self, reading: str | None = None) -> dict[str, Any]:
        """Returns the study, as it is or under a named reading. Raises InputError for no such.

        Its claims are optional, so that any setting can be overridden.
        """
        table = {key: each.value for key, each in self.values().items()}
        if reading is not None:
            readings = self.paper.readings | self.paper.read("admitted")
            if not isinstance(reading, str) or reading not in readings:
                raise unknown("reading", str(reading), readings, "reading")
            table |= self.settings_of(readings[reading])
        shared = self.get("all_claims", {}) | {"optional": True}
        claims = [claim | shared | claim for claim in self.content.get("claims", [])]
        return table | {key: self.get(key, {}) for key in ("arms", "sweep")} | {"claims": claims}

    def settings_of(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        """Returns what a reading sets in this preset, by dotted key."""
        from tutee.simulation.dotted_keys import flatten

        found: dict[str, Any] = {}
        for settings in map(flatten, reading["settings"]):
            if self.name in settings.pop("presets", [self.name]):
                found |= settings
        return found

    def departures(self, study: "Study") -> str:
        """Returns a sentence on how a study's model differs from this preset's, or else ""."""
        from tutee.simulation.dotted_keys import dotted
        from tutee.study.spec.definition import define

        ours = {c.arm: dotted(c.settings) for c in define(self.name, self.table()).conditions}
        changed = {
            f"{key} = {json.dumps(value, ensure_ascii=False)}": None
            for arm, _, settings in study.conditions
            for key, value in dotted(settings).items()
            if arm in ours
            and key not in ("seed", "measures.record")
            and value != ours[arm].get(key)
        }
        return f"These runs depart from the preset: {', '.join(changed)}." if changed else ""

    def varied(self, study: "Study", readings: Mapping[str, Any]) -> "Study":
        """Returns a study of this preset, with its arms under each of some readings."""
        from tutee.study.spec.definition import define

        arms = {
            name + SEPARATOR + arm: self.settings_of(reading) | keys
            for name, reading in readings.items()
            for arm, keys in study.arms.items()
        }
        size = min(study.replicates, self.get("reading_replicates", study.replicates))
        design: dict[str, Any] = {
            "arms": arms,
            "replicates": size,
            "max_replicates": 0,
            "claims": [],
        }
        varied = define(f"{self.name}-readings", study.table() | design)
        return dataclasses.replace(varied, attachments=study.attachments, places=study.places)


def read_presets(papers: Path) -> dict[str, Preset]:
    """Returns the presets of every paper in a folder, by name."""
    presets: dict[str, Preset] = {}
    for preset in _presets(papers):
        if (other := presets.setdefault(preset.name, preset)) is not preset:
            both = f"{other.paper.name} and {preset.paper.name}"
            raise InputError(f"{both} both have a preset {preset.name!r}; rename one")
    return presets


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))


def _presets(papers: Path) -> Iterator[Preset]:
    for home in sorted(path.parent for path in papers.glob("*/paper.toml")):
        readings = {path.stem: _read(path) for path in sorted(home.glob("readings/*.toml"))}
        paper = Paper(home.name, _read(home / "paper.toml"), readings, home)
        for name in paper.content["presets"]:
            yield Preset(name, paper, _read(home / f"{name}.toml"))


PRESETS = read_presets(Path(__file__).parents[1] / "papers")


def preset_of(study: "Study") -> Preset | None:
    """Returns the preset that a study is named after, if its title still describes the study."""
    from tutee.study.spec.definition import define

    if study.name not in PRESETS:
        return None
    published = define(study.name, PRESETS[study.name].table())
    ours, theirs = (
        [(each.task, each.environment, each.population.size) for _, _, each in which.conditions]
        for which in (study, published)
    )
    return PRESETS[study.name] if all(each in theirs for each in ours) else None
