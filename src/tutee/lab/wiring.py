"""Connects a browser tab's inputs to its driver, and the driver's status to its outputs."""

import asyncio
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import TypeVar

from htmltools import TagChild, tags
from shiny import Inputs, Outputs, Session, reactive, render, req, ui
from shiny.types import SilentException

import tutee
from tutee.analysis.measures import label, measured
from tutee.lab import figures, form, page
from tutee.lab.runs import ArmRuns, ChampionId, Driver, DriverStatus, PupilId, View
from tutee.replication.presets import PRESETS
from tutee.tasks.games.rules import GameSettings

T = TypeVar("T")

_STARTING = "Creating the populations. The first time, compiling the simulator takes a while."
_OUTDATED = "The settings have changed. Press Restart to use them."
_NO_LESSON = "No lesson: nobody teaches this pupil, or it shares no verbal node with its teacher."
_NO_GAME = "Choose the tic-tac-toe or the connect-four experiment to play against its champions."


class Tab:
    """The state of one browser tab, with helpers that connect its inputs and outputs."""

    def __init__(self, inputs: Inputs, outputs: Outputs, session: Session) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.status = reactive.value(DriverStatus(notice=_STARTING))
        self.checked = reactive.value(form.CheckedForm(None, {}))
        self.started = reactive.value[tutee.Study | None](None)
        """The running study, as the form gave it."""
        self.driver = Driver(self._publish, page.SPEED)
        serving = asyncio.create_task(self.driver.serve())

        @session.on_ended
        def _() -> None:
            serving.cancel()

    async def _publish(self, status: DriverStatus) -> None:
        async with reactive.lock():
            self.status.set(status)
            await reactive.flush()

    def view(self) -> View:
        """Returns the latest view. Until there is one, the output that asks shows nothing."""
        return required(self.status().view)

    def start(self, study: tutee.Study) -> None:
        """Starts a study's runs in place of the present ones."""
        self.started.set(None)  # Even the same study resets the selected agent and the board.
        self.started.set(study)
        self.status.set(DriverStatus(notice=_STARTING))
        self.driver.start(study)

    def on(self, name: str, action: Callable[[], None]) -> None:
        """Calls `action` whenever a button is pressed."""
        reactive.effect(reactive.event(self.inputs[name])(lambda: action()))

    def show(self, name: str, content: Callable[[], TagChild], *, always: bool = False) -> None:
        """Keeps an output up to date while it is visible, or always."""

        @self.outputs(id=name, suspend_when_hidden=not always)
        @render.ui
        def _() -> TagChild:
            return content()

    def fill_menu(self, name: str, options: Callable[[], dict[str, str]]) -> None:
        """Keeps a menu's options up to date, and its choice for as long as that is among them."""
        current = deduplicated(options)

        @reactive.effect
        @reactive.event(current)
        def _() -> None:
            chosen, menu = self.inputs[name](), current()
            ui.update_select(
                name, choices=menu, selected=chosen if chosen in menu else next(iter(menu))
            )


def required(value: T | None) -> T:
    """Returns the value. If it is None, the effect or output that asks ends quietly."""
    if value is None:
        raise SilentException
    return value


def deduplicated(source: Callable[[], T]) -> Callable[[], T]:
    """Returns a reactive source that fires only when the value changes, not at every frame."""
    value = reactive.value[T]()

    @reactive.effect
    def _() -> None:
        new = source()
        with reactive.isolate():
            if not value.is_set() or value() != new:
                value.set(new)

    return value


def open_tab(inputs: Inputs, outputs: Outputs, session: Session) -> None:
    """Shiny calls this for each tab that connects."""
    tab = Tab(inputs, outputs, session)
    for connect in (_form, _restarts, _controls, _curves, _pictures, _game):
        connect(tab)


def _form(tab: Tab) -> None:
    versions = itertools.count()

    @reactive.calc
    def blank() -> tuple[str, dict[str, form.Field], int]:
        req((preset := tab.inputs.preset()) in list(PRESETS))
        return preset, form.fields(preset), next(versions)

    @reactive.effect
    def _() -> None:
        preset, fields, version = blank()
        entries = {key: tab.inputs[page.entry_id(key, version)] for key in fields}
        filled = {key: entry() for key, entry in entries.items() if entry.is_set()}
        tab.checked.set(form.read(preset, filled))

    def fault(key: str) -> str | None:
        return tab.checked().faults.get(key)

    tab.show("settings", lambda: page.form(*blank()[1:]), always=True)
    for key in {key for preset in PRESETS for key in form.fields(preset)}:
        tab.show(page.fault_id(key), functools.partial(fault, key), always=True)


def _restarts(tab: Tab) -> None:
    """New settings apply at once while there is nothing to lose, and a new preset always."""
    wanted = deduplicated(lambda: tab.checked().study)

    @reactive.effect
    @reactive.event(wanted)
    def _() -> None:
        study, started, (view, playing, _) = required(wanted()), tab.started(), tab.status()
        untouched = view is None or (view.generation == 1 and not playing)
        if study != started and (untouched or not started or study.name != started.name):
            tab.start(study)

    @render.text
    def notice() -> str:
        if faults := tab.checked().faults:
            return f"See the message beside {' and '.join(faults)}."
        return tab.status().notice or (_OUTDATED if wanted() != tab.started() else "")

    tab.on("restart", lambda: tab.start(required(wanted())))


def _controls(tab: Tab) -> None:
    playing = deduplicated(lambda: tab.status().playing)
    reactive.effect(
        lambda: ui.update_action_button("toggle", label="Pause" if playing() else "Run")
    )
    tab.on("toggle", tab.driver.toggle)
    tab.on("step", tab.driver.step)
    tab.on("reverse", lambda: tab.driver.submit(ArmRuns.reverse))

    @reactive.effect
    def _() -> None:
        req(tab.inputs.speed() in list(page.SPEEDS))
        tab.driver.speed = int(tab.inputs.speed())

    @render.text
    def clock() -> str:
        view = tab.view()
        return f"{view.generation} of {view.study.generations} generations"

    @render.download_button(filename=lambda: f"{tab.view().study.name}.toml")
    def download() -> Iterator[str]:
        yield tab.view().study.to_toml()


def _curves(tab: Tab) -> None:
    def measures() -> dict[str, str]:
        columns = measured(next(iter(tab.view().rows.values())))
        return {column: label(column) for column in columns if column not in page.CHARTS}

    def chart(column: str) -> TagChild:
        view = tab.view()
        return figures.chart(column, view.rows, view.changes, view.study.generations)

    for column in page.CHARTS:
        tab.show(column, functools.partial(chart, column))
    tab.fill_menu("extra", measures)
    tab.show("extra_chart", lambda: chart(tab.inputs.extra()))
    arms = deduplicated(lambda: list(tab.view().rows))
    tab.show("legend", lambda: figures.legend(arms()) if tab.inputs.tab() == "curves" else None)


def _champion_options(view: View) -> dict[str, str]:
    return {str(generation): f"Generation {generation}" for generation in view.kept}


def _pictures(tab: Tab) -> None:
    @reactive.effect
    def _() -> None:
        required(tab.started())
        champion = ChampionId(tab.inputs.arm(), tab.inputs.champion())
        agents: dict[str, ChampionId | PupilId] = {
            "champion": champion,
            "lesson": PupilId("culture", tab.inputs.pupil()),
        }
        agent = agents.get(tab.inputs.tab())
        tab.driver.submit(lambda runs: runs.select(agent))

    def images() -> TagChild:
        return [
            tags.figure(tags.h2(title), tags.img(src=address, alt=title))
            for title, address in required(pictures())
        ] or tags.p(_NO_LESSON, class_="empty")

    pictures = deduplicated(lambda: tab.view().pictures)
    tab.show("champion_pictures", images)
    tab.show("lesson_pictures", images)
    tab.fill_menu("champion", lambda: page.CHAMPIONS | _champion_options(tab.view()))


def _game(tab: Tab) -> None:
    def task() -> GameSettings | None:
        settings = required(tab.started()).conditions[0].settings.task
        return settings if isinstance(settings, GameSettings) else None

    @reactive.effect
    def _() -> None:
        tab.inputs.new_game()
        rival = ChampionId(tab.inputs.rival_arm(), tab.inputs.rival()) if task() else None
        tab.driver.submit(lambda runs: runs.new_game(rival))

    def move() -> None:
        chosen = tab.inputs.move()
        tab.driver.submit(lambda runs: runs.move(chosen))

    def game() -> TagChild:
        if settings := task():
            return figures.board(position(), len(settings.rules.moves))
        return tags.p(_NO_GAME, class_="empty")

    position = deduplicated(lambda: required(tab.view().match).position)
    tab.on("move", move)
    tab.show("board", game)
    tab.show("rival_is", lambda: figures.introduction(*required(tab.view().match)[:2]))
    tab.fill_menu("rival", lambda: page.RIVALS | _champion_options(tab.view()))
