"""What the parts of one browser tab share: its driver, and ways to wire inputs and outputs."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from htmltools import TagChild
from shiny import Inputs, Outputs, Session, reactive, render, ui
from shiny.types import SilentException

import tutee
from tutee.lab import form, page
from tutee.lab.bench import View
from tutee.lab.driver import Driver, Report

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
