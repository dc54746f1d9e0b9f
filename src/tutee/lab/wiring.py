"""What the parts of one browser tab share: its driver, and ways to wire inputs and outputs.

A tab's inputs become orders to its driver, and the driver's reports become its outputs.
"""

import asyncio
import itertools
from collections.abc import Callable, Iterator
from typing import TypeVar

from htmltools import TagChild, tags
from shiny import Inputs, Outputs, Session, reactive, render, req, ui
from shiny.types import SilentException

import tutee
from tutee.analysis.measures import label, measured
from tutee.lab import board, form, page
from tutee.lab import figures as charts
from tutee.lab import page as widgets
from tutee.lab.driver import Driver, Report
from tutee.lab.runs import Bench, Pick, Pupil, View
from tutee.replication.presets import PRESETS
from tutee.tasks.games.rules import GameSettings

T = TypeVar("T")

_FOUNDING = "Founding the populations. The first time, compiling the simulator takes a while."


class Tab:
    """What the parts of a page share."""

    def __init__(self, inputs: Inputs, outputs: Outputs, session: Session) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.report = reactive.value(Report(notice=_FOUNDING))
        self.reading = reactive.value(form.Reading(None, {}))
        self.started = reactive.value[tutee.Study | None](None)
        """The study on the bench, as the form gave it."""
        self.driver = Driver(self._publish, page.SPEED)
        serving = asyncio.create_task(self.driver.serve())

        @session.on_ended
        def _() -> None:
            serving.cancel()

    async def _publish(self, report: Report) -> None:
        async with reactive.lock():
            self.report.set(report)
            await reactive.flush()

    def view(self) -> View:
        """The latest view. Until there is one, whatever asks shows nothing."""
        return present(self.report().view)

    def start(self, study: tutee.Study) -> None:
        """Put a study on the bench."""
        self.started.set(None)  # Even the same study is news to the lens and the board.
        self.started.set(study)
        self.report.set(Report(notice=_FOUNDING))
        self.driver.start(study)

    def on(self, name: str, action: Callable[[], None]) -> None:
        """Act whenever a button is pressed."""
        reactive.effect(reactive.event(self.inputs[name])(lambda: action()))

    def show(self, name: str, content: Callable[[], TagChild], *, always: bool = False) -> None:
        """Keep an output up to date while it can be seen, or always."""

        @self.outputs(id=name, suspend_when_hidden=not always)
        @render.ui
        def _() -> TagChild:
            return content()

    def offer(self, name: str, options: Callable[[], dict[str, str]]) -> None:
        """Keep a menu's options up to date, and its choice for as long as that is among them."""
        current = steady(options)

        @reactive.effect
        @reactive.event(current)
        def _() -> None:
            chosen, menu = self.inputs[name](), current()
            ui.update_select(
                name, choices=menu, selected=chosen if chosen in menu else next(iter(menu))
            )


def present(value: T | None) -> T:
    """The value. Without one, the effect or output that asks ends quietly."""
    if value is None:
        raise SilentException
    return value


def steady(source: Callable[[], T]) -> Callable[[], T]:
    """A reactive source that passes on only real changes, and not every frame of a run."""
    value = reactive.value[T]()

    @reactive.effect
    def _() -> None:
        new = source()
        with reactive.isolate():
            if not value.is_set() or value() != new:
                value.set(new)

    return value


_OUTDATED = "The settings have changed. Press Restart to use them."
_NO_LESSON = "No lesson: nobody teaches this pupil, or it shares no verbal node with its teacher."
_NO_GAME = "Pick the tic-tac-toe or the connect-four experiment to play against its champions."


def open_tab(inputs: Inputs, outputs: Outputs, session: Session) -> None:
    """Shiny calls this for each tab that connects."""
    tab = Tab(inputs, outputs, session)
    for connect in (_form, _restarts, _controls, _curves, _inside, _game):
        connect(tab)


def _form(tab: Tab) -> None:
    editions = itertools.count()

    @reactive.calc
    def blank() -> tuple[str, dict[str, form.Field], int]:
        req((preset := tab.inputs.preset()) in list(PRESETS))
        return preset, form.fields(preset), next(editions)

    @reactive.effect
    def _() -> None:
        preset, fields, edition = blank()
        entries = {key: tab.inputs[widgets.entry_id(key, edition)] for key in fields}
        filled = {key: entry() for key, entry in entries.items() if entry.is_set()}
        tab.reading.set(form.read(preset, filled))

    def show_fault(key: str) -> None:
        tab.show(widgets.fault_id(key), lambda: tab.reading().faults.get(key), always=True)

    tab.show("settings", lambda: widgets.form(*blank()[1:]), always=True)
    for key in {key for preset in PRESETS for key in form.fields(preset)}:
        show_fault(key)


def _restarts(tab: Tab) -> None:
    """New settings apply at once while there is nothing to lose, and a new preset always."""
    wanted = steady(lambda: tab.reading().study)

    @reactive.effect
    @reactive.event(wanted)
    def _() -> None:
        study, started, (view, playing, _) = present(wanted()), tab.started(), tab.report()
        untouched = view is None or (view.generation == 1 and not playing)
        if study != started and (untouched or not started or study.name != started.name):
            tab.start(study)

    @render.text
    def notice() -> str:
        if faults := tab.reading().faults:
            return f"See the message beside {' and '.join(faults)}."
        return tab.report().notice or (_OUTDATED if wanted() != tab.started() else "")

    tab.on("restart", lambda: tab.start(present(wanted())))


def _controls(tab: Tab) -> None:
    playing = steady(lambda: tab.report().playing)
    reactive.effect(
        lambda: ui.update_action_button("toggle", label="Pause" if playing() else "Run")
    )
    tab.on("toggle", tab.driver.toggle)
    tab.on("step", tab.driver.step)
    tab.on("reverse", lambda: tab.driver.order(Bench.reverse))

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

    def show_chart(column: str) -> None:
        tab.show(column, lambda: charts.chart(tab.view(), column))

    for column in page.CHARTS:
        show_chart(column)
    tab.offer("extra", measures)
    tab.show("extra_chart", lambda: charts.chart(tab.view(), tab.inputs.extra()))
    arms = steady(lambda: list(tab.view().rows))
    tab.show("legend", lambda: charts.legend(arms()) if tab.inputs.tab() == "curves" else None)


def _kept(view: View) -> dict[str, str]:
    return {str(generation): f"Generation {generation}" for generation in view.kept}


def _inside(tab: Tab) -> None:
    @reactive.effect
    def _() -> None:
        present(tab.started())
        champion = Pick(tab.inputs.arm(), tab.inputs.champion())
        lenses: dict[str, Pick | Pupil] = {
            "champion": champion,
            "lesson": Pupil("culture", tab.inputs.pupil()),
        }
        lens = lenses.get(tab.inputs.tab())
        tab.driver.order(lambda bench: bench.look(lens))

    def gallery() -> TagChild:
        return [
            tags.figure(tags.h2(title), tags.img(src=address, alt=title))
            for title, address in present(pictures())
        ] or tags.p(_NO_LESSON, class_="empty")

    pictures = steady(lambda: tab.view().pictures)
    tab.show("champion_pictures", gallery)
    tab.show("lesson_pictures", gallery)
    tab.offer("champion", lambda: page.CHAMPIONS | _kept(tab.view()))


def _game(tab: Tab) -> None:
    def task() -> GameSettings | None:
        settings = present(tab.started()).conditions[0].settings.task
        return settings if isinstance(settings, GameSettings) else None

    @reactive.effect
    def _() -> None:
        tab.inputs.new_game()
        rival = Pick(tab.inputs.rival_arm(), tab.inputs.rival()) if task() else None
        tab.driver.order(lambda bench: bench.challenge(rival))

    def move() -> None:
        chosen = tab.inputs.move()
        tab.driver.order(lambda bench: bench.move(chosen))

    def game() -> TagChild:
        if settings := task():
            return board.board(position(), len(settings.rules.moves))
        return tags.p(_NO_GAME, class_="empty")

    position = steady(lambda: present(tab.view().match).position)
    tab.on("move", move)
    tab.show("board", game)
    tab.show("rival_is", lambda: board.introduction(present(tab.view().match)))
    tab.offer("rival", lambda: page.RIVALS | _kept(tab.view()))
