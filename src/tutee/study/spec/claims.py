"""The form in which a study states its claims. Imports no Numba."""

import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from tutee.declaration import Generation, Section, setting
from tutee.errors import InputError, unknown
from tutee.simulation.dotted_keys import validated

MAX_CLAIMS = 200
MAX_CONTRASTS = 500
"""Of one claim."""


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_windows(value: Any) -> list[list[int]]:
    windows = value if isinstance(value, list) and value and type(value[0]) is list else [value]
    for window in windows:
        pair = isinstance(window, list) and len(window) == 2
        whole = pair and all(type(end) in (int, float) and end % 1 == 0 for end in window)
        if not (whole and 0 <= window[0] < window[1]):
            raise ValueError(
                "should be the first generation and the one after the last, as in [200, 220], "
                f"not {window!r:.80}"
            )
    return [[int(first), int(stop)] for first, stop in windows]


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if any(unicodedata.category(letter) == "Cc" for letter in line):
        raise ValueError("should hold no control characters")
    return line


Text = Annotated[str, AfterValidator(_one_line)]
Windows = Annotated[list[list[int]], BeforeValidator(_as_windows)]


class Part(Section):
    """What a claim asserts. Each of its `parts` takes these keys too, and inherits the claim's."""

    text: Text = setting("", "The assertion in words.", max_length=1000)
    measure: str = setting("", "A column, or a measure of a run such as drop. Needed.")
    arm: Annotated[list[str], BeforeValidator(_as_list)] = setting(
        [], "The arm's name, or several if it holds in each. Needed, unless there is only one arm."
    )
    expect: Literal["higher", "lower", "same", "apart"] | None = setting(
        None, "How the arm stands to the baseline. Apart is higher, with no overlap. Needed."
    )
    margin: float = setting(
        0.0,
        "A difference counts only beyond this. On the log scale it is a share: 0.02 is 2%.",
        ge=0,
    )
    generations: Windows = setting(
        [],
        "A window, such as [200, 220] for 200 to 219, or several if it holds in each. By default "
        "the whole run.",
    )
    since: Windows = setting([], "Take each run's change since this window, or one for each.")
    where: dict[str, Any] = setting({}, "The point of the sweep.")
    scale: Literal["plain", "log", "spread"] = setting(
        "plain", "Take each run's number, its logarithm, or its distance from the runs' median."
    )
    baseline: str = setting("", "The arm to compare with; by default the same arm.")
    baseline_measure: str = setting("", "The baseline's measure, if it is another.")
    baseline_generations: Windows = setting(
        [], "The baseline's window, or one for each, if it is another."
    )
    baseline_where: dict[str, Any] = setting({}, "Swept values in which the baseline differs.")
    baseline_preset: str = setting(
        "", "In a reproduction, another preset whose runs are the baseline."
    )
    value: float | None = setting(
        None, "A constant to compare with. Beside a baseline, it is the expected difference."
    )
    changes: list[Generation] | None = setting(
        None, "It can be tested only if the world changes at just these generations."
    )
    original_runs: int = setting(
        20, "Runs in each arm of the original study, for `too small`.", ge=2, le=100_000
    )
    description: bool = setting(
        False, "It served to choose the model, and so its verdict is no evidence."
    )


class Claim(Part):
    """A claim holds if all of its parts do. One without `parts` is its own only part."""

    id: Text = setting(..., "A short name, such as H1.", min_length=1, max_length=80)
    source: Text = setting("", "Where the claim was made.", max_length=1000)
    easy: bool = setting(False, "Almost any model would meet it.")
    optional: bool = setting(
        False, "If the study cannot test it, leave it inconclusive and do not refuse the study."
    )
    parts: list[Part] = setting([], "Tables of the keys below.")

    def whole_parts(self) -> list[Part]:
        """Returns the parts, each with the keys that it inherits."""
        own = [{key: getattr(part, key) for key in part.model_fields_set} for part in self.parts]
        return [self.model_copy(update={"text": ""} | keys) for keys in own or [{}]]

    def moved(self, arms: Mapping[str, str], where: Mapping[str, Any] | None = None) -> Self:
        """Returns the same claim about arms of other names, or at further swept values."""
        parts = [
            part.model_copy(
                update={
                    "arm": [arms.get(arm, arm) for arm in part.arm],
                    "baseline": arms.get(part.baseline, part.baseline),
                    "where": {**(where or {}), **part.where},
                }
            )
            for part in self.whole_parts()
        ]
        return self.model_copy(update={"parts": parts})

    @model_validator(mode="after")
    def _check(self) -> Self:
        parts = self.whole_parts()
        if sum(max(len(p.arm), 1) * max(len(p.generations), 1) for p in parts) > MAX_CONTRASTS:
            raise InputError(f"it has more than {MAX_CONTRASTS} contrasts; split it", "parts")
        for part in parts:
            for key in ("measure", "expect"):
                if not getattr(part, key):
                    raise InputError(f"{key} is missing", key)
            if part.expect == "same" and not part.margin:
                raise InputError('expect = "same" needs a margin above 0', "margin")
            if part.scale == "log" and part.value is not None and part.value <= 0:
                raise InputError("value has no logarithm; give one above 0", "value")
            for key in ("since", "baseline_generations"):
                if len(getattr(part, key)) not in (0, 1, len(part.generations)):
                    raise InputError(f"{key} needs one window, or one for each in generations", key)
        return self


def parse_claims(tables: Any) -> list[Claim]:
    """Returns the claims in a study's ``[[claims]]``. Raises InputError if one is ill-formed."""
    if not isinstance(tables, list) or not all(isinstance(each, Mapping) for each in tables):
        raise InputError("claims is a list of tables; begin each with [[claims]]", "claims")
    if len(tables) > MAX_CLAIMS:
        raise InputError(f"claims: the limit is {MAX_CLAIMS}, not {len(tables):,}", "claims")
    claims: dict[str, Claim] = {}
    for number, table in enumerate(tables, 1):
        try:
            _check_keys(table)
            claim = validated(Claim, table)
            if claims.setdefault(claim.id, claim) is not claim:
                raise InputError("another claim has this id; rename one", "id")
        except InputError as error:
            raise in_claim(error, table.get("id") or f"number {number}") from None
    return list(claims.values())


def _check_keys(table: Mapping[str, Any]) -> None:
    parts = table.get("parts", [])
    if not isinstance(parts, list) or not all(isinstance(part, Mapping) for part in parts):
        raise InputError("parts is a list of tables; begin each with [[claims.parts]]", "parts")
    for keys, form in ((table, Claim), *((part, Part) for part in parts)):
        if key := min(keys.keys() - form.model_fields, default=None):
            if key in ("replicates", "max_replicates", *Claim.model_fields):
                raise InputError(f"{key} cannot be set here; move it above the table's head", key)
            raise unknown("key", key, form.model_fields, key)
    if "id" not in table:
        raise InputError('id is missing; name the claim, as in id = "H1"', "id")


def in_claim(error: InputError, name: object) -> InputError:
    """Returns an error with the claim's name in its message, and ``claims.`` before its key."""
    return InputError(f"claim {name!s:.80}: {error}", f"claims.{error.key or ''}".rstrip("."))
