"""The page's layout, with the form's fields as Shiny inputs."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from htmltools import Tag, TagChild, TagList, tags
from shiny import ui

from tutee.analysis.measures import label
from tutee.lab.form import Field
from tutee.lab.runs import LATEST, WINNER
from tutee.replication.presets import PRESETS

SPEED = 20
SPEEDS = {"2": "2 a second", "20": "20 a second", "100": "100 a second", "10000": "Flat out"}
ARMS = ["culture", "evolution"]
_PRESETS = [name for name, preset in PRESETS.items() if {*preset.get("arms", ())} == {*ARMS}]
CHAMPIONS = {LATEST: "The latest"}
RIVALS = {WINNER: "The last that tried to win", **CHAMPIONS}
CHARTS = "fitness_mean", "genotypic_diversity", "phenotypic_diversity"
EXTRA = "innate_fitness_mean"
"""What the fourth chart shows at first."""
SLIDERS = {
    "population.size": 1,
    "evolution.mutation": 0.005,
    "culture.teachers": 0.01,
    "culture.cycles": 1,
}
"""With the step of each."""
MAIN = *SLIDERS, "environment.at", "generations", "seed"
_DISCONNECTED = (
    "The lab's server is gone, and this run with it. "
    "Start tutee lab again if it has stopped, and open the address that it prints."
)


def page() -> Tag:
    """Returns the page: the form on the left, and on the right the controls above four tabs."""
    sidebar = ui.sidebar(
        tags.h1("tutee lab"),
        ui.input_select("preset", tags.b("Experiment"), _PRESETS),
        ui.output_ui("settings"),
        width="20.5rem",
        gap="0.5rem",
        padding="1rem",
    )
    tabs = ui.navset_card_underline(
        ui.nav_panel("Curves", _curves(), value="curves"),
        ui.nav_panel("Champion", _champion(), value="champion"),
        ui.nav_panel("Lesson", _lesson(), value="lesson"),
        ui.nav_panel("Play", _play(), value="play"),
        ui.nav_spacer(),
        ui.nav_control(ui.output_ui("legend")),
        id="tab",
    )
    head = ui.head_content(
        tags.link(rel="icon", href="data:,"),
        ui.include_css(Path(__file__).with_name("page.css"), method="inline"),
        ui.include_js(Path(__file__).with_name("page.js"), method="inline"),
    )
    return ui.page_sidebar(
        sidebar,
        head,
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        _controls(),
        tags.div(_DISCONNECTED, id="disconnected", role="alert", hidden=True),
        ui.output_text("notice"),
        tabs,
        window_title="tutee lab",
        fillable=True,
        lang="en",
    )


def _controls() -> Tag:
    return tags.div(
        # Two buttons, since one that changed its meaning could do so just before a click.
        ui.input_action_button("run", "Run", class_="btn-primary single-click"),
        ui.input_action_button("pause", "Pause", disabled=True),
        ui.input_action_button("step", "Step"),
        ui.input_action_button("reverse", "Reverse the world"),
        ui.input_action_button("restart", "Restart"),
        ui.input_select("speed", "Speed", SPEEDS, selected=str(SPEED)),
        ui.output_text("clock"),
        ui.input_action_button("download", "Download study", class_="single-click"),
        class_="bar",
    )


def _panel(title: TagChild, output: str) -> Tag:
    return tags.section(tags.h2(title), ui.output_ui(output))


def _curves() -> Tag:
    extra = ui.input_select("extra", "Measure", {EXTRA: label(EXTRA)})
    panels = [_panel(label(column), column) for column in CHARTS]
    panels.insert(1, _panel(extra, "extra_chart"))
    return tags.div(*panels, class_="curves")


def _champion() -> TagChild:
    return [
        tags.div(
            ui.input_select("arm", "Arm", ARMS),
            ui.input_select("champion", "Champion", CHAMPIONS),
            class_="bar",
        ),
        ui.output_ui("champion_pictures", class_="pictures"),
    ]


def _lesson() -> TagChild:
    return [
        tags.div(
            ui.input_action_button("pupil", "Another pupil"),
            "In the culture arm a pupil sees what its teacher sees, and imitates its signals.",
            class_="bar",
        ),
        ui.output_ui("lesson_pictures", class_="pictures"),
    ]


def _play() -> TagChild:
    return [
        tags.div(
            ui.input_select("rival_arm", "Arm", ARMS),
            ui.input_select("rival", "Champion", RIVALS),
            ui.input_action_button("new_game", "New game"),
            class_="bar",
        ),
        tags.div(ui.output_ui("rival_is"), ui.output_ui("board"), class_="game single-click"),
    ]


def entry_id(key: str, version: int) -> str:
    """Returns a field's input id. Each version of the form has new ids, so no old value stays."""
    return f"entry{version}_{key.replace('.', '_')}"


def fault_id(key: str) -> str:
    """Returns the id of the output for a field's error message."""
    return f"fault_{key.replace('.', '_')}"


def entry_selector(key: str) -> str:
    """Returns a CSS selector whose first match is a field's input."""
    return f"[data-key='{key}'] :is(input, select)"


def form(fields: Mapping[str, Field], version: int) -> TagList:
    """Returns the form: the main settings, and the rest folded away by table."""
    rest = (field for field in fields.values() if field.key not in MAIN)
    tables = itertools.groupby(rest, lambda field: field.key.partition(".")[0])
    return TagList(
        *(_row(fields[key], version) for key in MAIN),
        *(
            tags.details(tags.summary(table.capitalize()), *(_row(each, version) for each in group))
            for table, group in tables
        ),
    )


def _row(field: Field, version: int) -> Tag:
    label = TagList(tags.b(field.key), tags.small(field.description))
    return tags.div(
        {"class": "field", "data-key": field.key},
        _input(field, entry_id(field.key, version), label),
        ui.output_ui(fault_id(field.key), class_="fault"),
    )


def _input(field: Field, name: str, label: TagList) -> Tag:
    key, value, choices = field.key, field.value, field.choices
    if choices and isinstance(value, list):
        return ui.input_checkbox_group(name, label, choices, selected=value)
    if choices:
        return ui.input_select(name, label, choices, selected=value)
    if isinstance(value, list):
        return ui.input_text(name, label, ", ".join(map(str, value)))
    if isinstance(value, bool):
        return ui.input_checkbox(name, label, value)
    # A browser's number box drops commas, rounds long numbers and changes with the mouse wheel.
    box = ui.input_text(name, label, str(value))
    return _with_slider(box, field, name) if key in SLIDERS else box


def _with_slider(box: Tag, field: Field, name: str) -> Tag:
    """Adds a native slider to a number's box. Shiny's would move whenever Tab passes over it."""
    step = SLIDERS[field.key]
    slider = tags.input(
        {"type": "range", "aria-label": field.key},
        min=step if field.least is None else field.least,
        max=field.most,
        step=step,
        value=field.value,
        oninput=f"$('#{name}').val(this.value)",
        onchange=f"$('#{name}').change()",
    )
    follow = "if (isFinite(event.target.value)) this.lastElementChild.value = +event.target.value"
    box.append(slider)
    box.attrs.update(oninput=follow)
    return box.add_class("sliding")
