"""The form's fields as Shiny inputs."""

import itertools
from collections.abc import Mapping

from htmltools import Tag, TagList, tags
from shiny import ui

from tutee.lab.form import Field

SLIDERS = {
    "population.size": 1,
    "evolution.mutation": 0.005,
    "culture.teachers": 0.01,
    "culture.cycles": 1,
}
"""With the step of each."""
MAIN = *SLIDERS, "environment.at", "generations", "seed"


def entry_id(key: str, edition: int) -> str:
    """Each edition of the form has inputs of its own, so that none inherits an earlier value."""
    return f"entry{edition}_{key.replace('.', '_')}"


def fault_id(key: str) -> str:
    """The output for a field's message."""
    return f"fault_{key.replace('.', '_')}"


def form(fields: Mapping[str, Field], edition: int) -> TagList:
    """The main settings, and the rest folded away by table."""
    rest = (field for field in fields.values() if field.key not in MAIN)
    tables = itertools.groupby(rest, lambda field: field.key.partition(".")[0])
    return TagList(
        *(_row(fields[key], edition) for key in MAIN),
        *(
            tags.details(tags.summary(table.capitalize()), *(_row(each, edition) for each in group))
            for table, group in tables
        ),
    )


def _row(field: Field, edition: int) -> Tag:
    label = TagList(tags.b(field.key), tags.small(field.description))
    return tags.div(
        {"class": "field", "data-key": field.key},
        _input(field, entry_id(field.key, edition), label),
        ui.output_ui(fault_id(field.key), class_="fault"),
    )


def _input(field: Field, name: str, label: TagList) -> Tag:
    key, _, value, choices, least, most = field
    if choices and isinstance(value, list):
        return ui.input_checkbox_group(name, label, choices, selected=value)
    if choices:
        return ui.input_select(name, label, choices, selected=value)
    if isinstance(value, list):
        return ui.input_text(name, label, ", ".join(map(str, value)))
    if isinstance(value, bool):
        return ui.input_checkbox(name, label, value)
    step = SLIDERS.get(key, 1 if isinstance(value, int) else 0.01)
    box = ui.input_numeric(name, label, value, min=least, max=most, step=step)
    return _with_slider(box, field, name) if key in SLIDERS else box


def _with_slider(box: Tag, field: Field, name: str) -> Tag:
    """The browser's own slider works the box. Shiny's would move whenever Tab passes over it."""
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
    follow = "if (event.target.type == 'number') this.lastElementChild.value = event.target.value"
    box.append(slider)
    box.attrs.update(oninput=follow)
    return box.add_class("sliding")
