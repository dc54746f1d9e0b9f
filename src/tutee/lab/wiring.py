"""Connects a browser tab's inputs to its driver, and the driver's status to its outputs."""

import asyncio
import functools
import itertools
from collections.abc import Callable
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
_OUTDATED = "The settings have changed. Press Restart to use them, or go back to this run's: {}."
_NO_LESSON = "No lesson: nobody teaches this pupil, or it shares no verbal node with its teacher."
_NO_GAME = "Choose the tic-tac-toe or the connect-four experiment to play against its champions."


class Tab:
    """The state of one browser tab, with helpers that connect its inputs and outputs."""

    def __init__(self, inputs: Inputs, outputs: Outputs, session: Session) -> None:
        self.inputs, self.outputs, self.session = inputs, outputs, session
        self.status = reactive.value(DriverStatus(notice=_STARTING))
        self._versions = itertools.count()
        self.blank = reactive.calc(self._blank)
        """The preset, its fields, and the version of the form that shows them."""
        self.checked = reactive.calc(self._checked)
        """The form as it is filled in now."""
        self.started = reactive.value[tutee.Study | None](None)
        """The running study, as the form gave it."""
        self.driver = Driver(self._publish, page.SPEED)
        serving = asyncio.create_task(self.driver.serve())

        @session.on_ended
        def _() -> None:
            serving.cancel()

    async def _publish(self, status: DriverStatus) -> None:
        async with reactive.lock():
            if not self.driver.restarting:
                self.status.set(status)
                await reactive.flush()

    def _blank(self) -> tuple[str, dict[str, form.Field], int]:
        req((preset := self.inputs.preset()) in list(PRESETS))
        return preset, form.fields(preset), next(self._versions)

    def _checked(self) -> form.CheckedForm:
        preset, fields, version = self.blank()
        entries = {key: self.inputs[page.entry_id(key, version)] for key in fields}
        return form.read(preset, {key: entry() for key, entry in entries.items() if entry.is_set()})

    def view(self) -> View:
        """Returns the latest view. Until there is one, the output that asks shows nothing."""
        return required(self.status().view)

    def start(self, study: tutee.Study) -> None:
        """Starts a study's runs in place of the present ones."""
        self.started.set(None)  # Even the same study resets the selected agent and the board.
        self.started.set(study)
        self.status.set(DriverStatus(notice=_STARTING))
        self.driver.start(study)

    def follow_form(self) -> None:
        """Applies new settings if there is nothing to lose, and a new preset always."""
        study, started, (view, playing, _) = self.checked().study, self.started(), self.status()
        untouched = view is None or (view.generation == 1 and not playing)
        if study and study != started and (untouched or not started or study.name != started.name):
            self.start(study)

    async def accepted(self) -> tutee.Study:
        """Returns the form's study. At a bad value it points that out, and the caller ends."""
        self.follow_form()  # The last edit can come in the same message as the click.
        study, faults = self.checked()
        if faults:
            await self.point_out(page.entry_selector(next(iter(faults))))
        return required(study)

    async def point_out(self, selector: str) -> None:
        """Brings a control into view and gives it the focus."""
        await self.session.send_custom_message("point", {"selector": selector})

    def on(self, name: str, action: Callable[[], None]) -> None:
        """Calls `action` whenever a button is pressed."""
        reactive.effect(reactive.event(self.inputs[name])(lambda: action()))

    def on_advance(self, name: str, action: Callable[[], None]) -> None:
        """Like `on`, but only while the runs have the settings that the form shows."""

        @reactive.effect
        @reactive.event(self.inputs[name])
        async def _() -> None:
            if await self.accepted() == self.started():
                action()
            else:
                await self.point_out("#restart")

    def show(self, name: str, content: Callable[[], TagChild], panel: str | None = None) -> None:
        """Keeps an output up to date. One in a `panel` is empty while another panel is open.

        Shiny would leave a hidden output as it was, and show that first when it comes into view.
        """

        @self.outputs(id=name, suspend_when_hidden=False)
        @render.ui
        def _() -> TagChild:
            return content() if panel is None or panel == self.inputs.tab() else None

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
    """Returns a reactive source that fires only when the value changes, not at every frame.

    While `source` has nothing to give, neither has the result.
    """
    value = reactive.value[T]()

    @reactive.effect
    def _() -> None:
        try:
            new = source()
        except SilentException:
            value.unset()
            return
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
    def fault(key: str) -> str | None:
        return tab.checked().faults.get(key)

    tab.show("settings", lambda: page.form(*tab.blank()[1:]))
    for key in {key for preset in PRESETS for key in form.fields(preset)}:
        tab.show(page.fault_id(key), functools.partial(fault, key))


def _restarts(tab: Tab) -> None:
    reactive.effect(reactive.event(tab.checked)(lambda: tab.follow_form()))

    @render.text
    def notice() -> str:
        (study, faults), started = tab.checked(), tab.started()
        if faults:
            return f"See the message beside {' and '.join(faults)}."
        if study and started and (old := form.replaced(started, study)):
            return _OUTDATED.format(", ".join(f"{key} = {value}" for key, value in old.items()))
        return tab.status().notice

    @reactive.effect
    @reactive.event(tab.inputs.restart)
    async def _() -> None:
        tab.start(await tab.accepted())


def _controls(tab: Tab) -> None:
    playing = deduplicated(lambda: tab.status().playing)
    reactive.effect(lambda: ui.update_action_button("run", disabled=playing()))
    reactive.effect(lambda: ui.update_action_button("pause", disabled=not playing()))
    tab.on("pause", lambda: tab.driver.play(False))
    tab.on_advance("run", lambda: tab.driver.play(True))
    tab.on_advance("step", tab.driver.step)
    tab.on_advance("reverse", lambda: tab.driver.submit(ArmRuns.reverse))

    @reactive.effect
    def _() -> None:
        req(tab.inputs.speed() in list(page.SPEEDS))
        tab.driver.speed = int(tab.inputs.speed())

    @render.text
    def clock() -> str:
        view = tab.view()
        return f"{view.generation} of {view.study.generations} generations"

    @reactive.effect
    @reactive.event(tab.inputs.download)
    async def download() -> None:
        # A link would be fetched apart from the form's messages, and could overtake the last edit.
        wanted = await tab.accepted()
        study = view.study if (view := tab.status().view) else wanted
        await tab.session.send_custom_message(
            "save", {"name": f"{study.name}.toml", "text": study.to_toml()}
        )


def _curves(tab: Tab) -> None:
    def measures() -> dict[str, str]:
        columns = measured(next(iter(tab.view().rows.values())))
        return {column: label(column) for column in columns if column not in page.CHARTS}

    def chart(column: str) -> TagChild:
        view = tab.view()
        return figures.chart(column, view.rows, view.changes, view.study.generations)

    for column in page.CHARTS:
        tab.show(column, functools.partial(chart, column), "curves")
    tab.fill_menu("extra", measures)
    tab.show("extra_chart", lambda: chart(tab.inputs.extra()), "curves")
    arms = deduplicated(lambda: list(tab.view().rows))
    tab.show("legend", lambda: figures.legend(arms()), "curves")


def _champion_options(view: View) -> dict[str, str]:
    return {str(generation): f"Generation {generation}" for generation in view.kept}


def _pictures(tab: Tab) -> None:
    def selected() -> ChampionId | PupilId | None:
        agents: dict[str, ChampionId | PupilId] = {
            "champion": ChampionId(tab.inputs.arm(), tab.inputs.champion()),
            "lesson": PupilId("culture", tab.inputs.pupil()),
        }
        return agents.get(tab.inputs.tab())

    @reactive.effect
    def _() -> None:
        required(tab.started())
        agent = selected()
        tab.driver.submit(lambda runs: runs.select(agent))

    def images() -> TagChild:
        return [
            tags.figure(tags.h2(title), tags.img(src=address, alt=title))
            for title, address in required(pictures())
        ] or tags.p(_NO_LESSON, class_="empty")

    pictures = deduplicated(
        lambda: tab.view().pictures if tab.view().selected == selected() else None
    )
    tab.show("champion_pictures", images, "champion")
    tab.show("lesson_pictures", images, "lesson")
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
        chosen, stones = tab.inputs.move()
        tab.driver.submit(lambda runs: runs.move(chosen, stones))

    def game() -> TagChild:
        if settings := task():
            return figures.board(position(), len(settings.rules.moves))
        return tags.p(_NO_GAME, class_="empty")

    position = deduplicated(lambda: required(tab.view().match).position)
    tab.on("move", move)
    tab.show("board", game, "play")
    tab.show("rival_is", lambda: figures.introduction(*required(tab.view().match)[:2]), "play")
    tab.fill_menu("rival", lambda: page.RIVALS | _champion_options(tab.view()))
