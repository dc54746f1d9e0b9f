"""The page's layout."""

from pathlib import Path

from htmltools import Tag, TagChild, tags
from shiny import ui

from tutee.analysis.columns import label
from tutee.lab.bench import LATEST, WINNER
from tutee.replication.presets import PRESETS

SPEED = 20
SPEEDS = {"2": "2 a second", "20": "20 a second", "100": "100 a second", "10000": "Flat out"}
ARMS = ["culture", "evolution"]
CHAMPIONS = {LATEST: "The latest"}
RIVALS = {WINNER: "The last that tried to win", **CHAMPIONS}
CHARTS = "fitness_mean", "genotypic_diversity", "phenotypic_diversity"
EXTRA = "innate_fitness_mean"
"""What the fourth chart shows at first."""


def page() -> Tag:
    """The form on the left, and on the right the controls above four tabs."""
    sidebar = ui.sidebar(
        tags.h1("tutee lab"),
        ui.input_select("preset", tags.b("Experiment"), list(PRESETS)),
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
    )
    return ui.page_sidebar(
        sidebar,
        head,
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        _controls(),
        ui.output_text("notice"),
        tabs,
        window_title="tutee lab",
        fillable=True,
        lang="en",
    )


def _controls() -> Tag:
    return tags.div(
        ui.input_action_button("toggle", "Run", class_="btn-primary"),
        ui.input_action_button("step", "Step"),
        ui.input_action_button("reverse", "Reverse the world"),
        ui.input_action_button("restart", "Restart"),
        ui.input_select("speed", "Speed", SPEEDS, selected=str(SPEED)),
        ui.output_text("clock"),
        ui.download_button("download", "Download study"),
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
        tags.div(ui.output_ui("rival_is"), ui.output_ui("board"), class_="game"),
    ]
