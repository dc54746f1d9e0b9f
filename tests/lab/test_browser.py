"""The lab as a user meets it, in Chromium."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

import tutee
from tutee.lab.figures import chart
from tutee.lab.form import fields
from tutee.lab.runs import _WORKER, Driver

PATIENCE = 180
"""Seconds. A busy machine may have kernels to compile."""
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the lab's browser tests need chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_lab(browser, host):
    """Opens tabs. None of them may ask another host for anything, or meet an error."""
    addresses, errors = [], []

    def open_tab():
        page = context.new_page()
        page.on("websocket", lambda socket: addresses.append(socket.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto(f"http://{host}")
        expect(page.locator("#clock")).to_have_text("1 of 400 generations")
        return page

    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.on("request", lambda request: addresses.append(request.url))
        yield open_tab
        assert not any(page.locator(".shiny-output-error").count() for page in context.pages)
    assert f"ws://{host}/websocket/" in addresses
    assert [each for each in addresses if not re.match(f"data:|(http|ws)://{host}/", each)] == []
    assert errors == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def field(page, key):
    return page.locator(f"[data-key='{key}']")


def fill(page, key, text):
    field(page, key).get_by_role("textbox").fill(text)
    field(page, key).get_by_role("textbox").blur()


def run_to_the_end(page, generations):
    page.select_option("#speed", label="Flat out")
    press(page, "Run")
    expect(page.locator("#clock")).to_have_text(f"{generations} of {generations} generations")


def download(page, folder):
    with page.expect_download() as saving:
        press(page, "Download study")
    saving.value.save_as(path := folder / saving.value.suggested_filename)
    return tutee.load(path)


def assert_is_preset(study, preset, changes):
    expected = tutee.load(preset, changes)
    assert (study.generations, study.conditions) == (expected.generations, expected.conditions)


@contextlib.contextmanager
def busy_worker():
    """Holds back all work on the runs, as compiling or another tab's run can."""
    free = threading.Event()
    _WORKER.submit(free.wait)
    try:
        yield
    finally:
        free.set()


def second_click(page):
    """The second half of a double click, however long the page has had to answer the first."""
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_the_downloaded_study_gives_the_curves_on_the_page(open_lab, tmp_path):
    page = open_lab()
    field(page, "population.size").get_by_role("slider").press("ArrowLeft")
    fill(page, "generations", "30")
    expect(page.locator("#clock")).to_have_text("1 of 30 generations")
    for done in 2, 3:
        press(page, "Step")
        expect(page.locator("#clock")).to_have_text(f"{done} of 30 generations")
    press(page, "Reverse the world")
    expect(page.locator("#fitness_mean line.change")).to_have_count(1)
    run_to_the_end(page, 30)

    results = tutee.run(download(page, tmp_path), workers=1)
    assert results.study.conditions[0].settings.population.size == 99
    rows = {arm: results.generations.filter(arm=arm) for arm in results.study.arms}
    assert rows["culture"].filter("change")["generation"].to_list() == [3]
    for column in "fitness_mean", "genotypic_diversity", "phenotypic_diversity":
        expected = str(chart(column, rows, [], 30))
        for arm in rows:
            curve = page.locator(f"#{column} [data-arm={arm}]").get_attribute("d")
            assert f'd="{curve}"' in expected


def test_bad_and_changed_settings_leave_the_run_alone(open_lab):
    page = open_lab()
    press(page, "Step")
    expect(page.locator("#clock")).to_have_text("2 of 400 generations")
    fill(page, "generations", "0")
    expect(field(page, "generations").locator(".fault")).to_contain_text("greater than or equal")
    fill(page, "generations", "50")
    expect(field(page, "generations").locator(".fault")).to_be_empty()
    expect(page.locator("#notice")).to_have_text(re.compile("Press Restart.*generations = 400"))
    for button in "Run", "Step":
        press(page, button)
        expect(page.locator("#restart")).to_be_focused()
    expect(page.locator("#clock")).to_have_text("2 of 400 generations")
    press(page, "Restart")
    expect(page.locator("#clock")).to_have_text("1 of 50 generations")
    expect(page.locator("#notice")).to_be_empty()


def test_a_bad_value_stops_every_command_and_is_pointed_out(open_lab, tmp_path):
    page, downloads = open_lab(), []
    page.on("download", lambda file: downloads.append(file))
    table, rate = page.locator("summary", has_text="Culture"), field(page, "culture.rate")
    table.click()
    rate.get_by_role("textbox").clear()
    rate.get_by_role("textbox").press_sequentially("0,1")
    for key, text in {"generations": "600", "evolution.mutation": "0.3", "seed": "7"}.items():
        fill(page, key, text)
    for button in "Run", "Step", "Reverse the world", "Restart", "Download study":
        table.click()
        expect(rate).to_be_hidden()
        press(page, button)
        expect(rate.get_by_role("textbox")).to_be_focused()
        expect(rate.locator(".fault")).to_be_in_viewport()
    page.locator(".collapse-toggle").click()
    expect(rate).to_be_hidden()
    press(page, "Run")
    expect(rate.get_by_role("textbox")).to_be_focused()
    expect(rate.locator(".fault")).to_be_in_viewport()
    expect(rate.locator(".fault")).to_contain_text("no comma")
    expect(page.locator("#clock")).to_have_text("1 of 400 generations")

    rate.get_by_role("textbox").fill("0.1")  # No pause between the last key and the click.
    press(page, "Step")
    expect(page.locator("#clock")).to_have_text("2 of 600 generations")
    changes = {"generations": 600, "evolution.mutation": 0.3, "seed": 7, "culture.rate": 0.1}
    assert_is_preset(download(page, tmp_path), "parity", changes)
    assert len(downloads) == 1


def test_numbers_stay_as_typed_and_download_before_the_founders_exist(open_lab, tmp_path):
    page, seed = open_lab(), 2**53 + 1
    with busy_worker():
        box = field(page, "seed").get_by_role("textbox")
        box.fill(str(seed))
        box.hover()
        page.mouse.wheel(0, -100)
        study = download(page, tmp_path)
        expect(page.locator("#notice")).to_contain_text("Creating the populations")
    expect(box).to_have_value(str(seed))
    assert_is_preset(study, "parity", {"seed": seed})


def test_the_form_shows_and_keeps_every_value_of_every_preset(open_lab, tmp_path):
    page = open_lab()
    for preset in reversed(page.locator("#preset option").all_text_contents()):
        old = page.locator("[data-key=seed] input").get_attribute("id")
        page.select_option("#preset", preset)
        expect(page.locator(f"[data-key=seed] .shiny-bound-input:not(#{old})")).to_be_visible()
        boxes = page.locator(".field :is([type=text], [type=range], select)").evaluate_all(
            "all => all.map(box => [box.closest('.field').dataset.key, box.value])"
        )
        offered = fields(preset)
        assert [text for _, text in boxes] == [
            str(offered[key].value).strip("[]") for key, _ in boxes
        ]
        assert ("task.score" in dict(boxes)) != preset.startswith("parity")
        assert_is_preset(download(page, tmp_path), preset, {})


def test_no_click_meant_to_stop_a_run_starts_it(open_lab):
    page = open_lab()
    page.select_option("#speed", label="2 a second")
    press(page, "Run")
    press(page, "Pause")
    expect(page.locator("#run")).to_be_enabled()
    second_click(page)
    # Commands keep their order, so once this one shows, the click has had its effect.
    press(page, "Reverse the world")
    expect(page.locator("#fitness_mean line.change")).to_have_count(2)
    assert page.locator("#run").is_enabled()

    fill(page, "generations", "3")
    press(page, "Restart")
    expect(page.locator("#clock")).to_have_text("1 of 3 generations")
    run_to_the_end(page, 3)
    expect(page.locator("#run")).to_be_enabled()
    second_click(page)  # On Run, whose run ended between the two clicks.
    page.locator("#pause").click(force=True)
    page.get_by_role("tab", name="Lesson").click()
    expect(page.get_by_alt_text("pupil 0 of generation")).to_be_visible()
    assert page.locator("#run").is_enabled()
    assert page.locator("#clock").text_content() == "3 of 3 generations"


def test_a_double_click_drops_one_stone(open_lab):
    page = open_lab()
    page.get_by_role("tab", name="Play").click()
    page.select_option("#preset", "connect-four")
    expect(page.locator(".board .free")).to_have_count(42)
    column = page.locator(".board [data-move='3']").first
    with busy_worker():  # The second click comes before the answer,
        column.click()
        column.click()
    expect(page.locator(".board .yours")).to_have_count(1)
    second_click(page)  # or after it.
    press(page, "Step")
    expect(page.locator("#clock")).to_have_text("2 of 400 generations")
    assert page.locator(".board .yours").count() == 1


def test_a_panel_never_opens_on_an_old_picture(open_lab):
    page = open_lab()
    page.get_by_role("tab", name="Champion").click()
    expect(page.get_by_alt_text("champion of generation 0")).to_be_visible()
    expect(page.locator(".chart")).to_have_count(0)
    with busy_worker():
        page.get_by_role("tab", name="Lesson").click()
        expect(page.locator(".pictures img")).to_have_count(0)
    expect(page.get_by_alt_text("pupil 0 of generation 1")).to_be_visible()
    with busy_worker():
        press(page, "Restart")
        expect(page.locator(".pictures img")).to_have_count(0)


def test_the_page_says_when_its_server_is_gone(browser):
    command = [sys.executable, "-m", "tutee", "lab", "--no-browser"]
    with (
        browser.new_context() as context,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as lab,
    ):
        try:
            page = context.new_page()
            page.goto(
                re.search(r"http://\S+:\d+", lab.stdout.readline())[0], timeout=PATIENCE * 1000
            )
            expect(page.locator("#clock")).to_have_text("1 of 400 generations")
            expect(page.locator("#disconnected")).to_be_hidden()
        finally:
            lab.kill()
        expect(page.get_by_role("alert")).to_contain_text("server is gone")
        expect(page.locator("#run")).to_be_disabled()


def test_a_slider_follows_its_box_and_not_the_tab_key(open_lab):
    page = open_lab()
    fill(page, "population.size", "40")
    page.focus("#preset")
    for _ in range(4):
        page.keyboard.press("Tab")
    for role in "slider", "textbox":
        expect(field(page, "population.size").get_by_role(role)).to_have_value("40")


def test_looking_inside(open_lab):
    page = open_lab()
    run_to_the_end(page, 400)
    page.get_by_role("tab", name="Champion").click()
    page.select_option("#champion", label="Generation 199")
    expect(page.get_by_alt_text("The network of the champion of generation 199")).to_be_visible()
    assert page.get_by_alt_text("Its genome").evaluate("i => i.decode().then(() => i.naturalWidth)")
    page.get_by_role("tab", name="Lesson").click()
    press(page, "Another pupil")
    expect(page.get_by_alt_text("pupil 1 of generation 400")).to_be_visible()


@pytest.mark.parametrize(("game", "cells"), [("tic-tac-toe", 9), ("connect-four", 42)])
def test_a_game_against_a_champion_that_tried_to_win(open_lab, game, cells):
    page = open_lab()
    page.get_by_role("tab", name="Play").click()
    page.select_option("#preset", game)
    expect(page.locator(".board button")).to_have_count(cells)
    press(page, "Reverse the world")
    press(page, "Step")
    expect(page.locator("#clock")).to_have_text("2 of 400 generations")
    expect(page.locator("#rival_is")).to_have_text(re.compile("generation 0.*aim was to win"))

    champion, moves = tutee.Run(tutee.load(game), "culture").step().champion, []
    while legal := champion.play(moves).legal:
        moves.append(legal[-1])
        page.locator(f".board [data-move='{moves[-1]}']").first.click()
        board = [str(number or "") for row in champion.play(moves).board for number in row]
        expect(page.locator(".board button")).to_have_text(board)
    expect(page.locator(".turn")).to_have_text(re.compile("completed a line|draw"))
    press(page, "New game")
    expect(page.locator(".board .free")).to_have_count(cells)


def test_each_tab_has_its_own_run_which_pauses_and_ends_with_it(open_lab, monkeypatch):
    ended, serve = threading.Event(), Driver.serve

    async def watched(driver):
        try:
            await serve(driver)
        finally:
            ended.set()

    monkeypatch.setattr(Driver, "serve", watched)
    first, second = open_lab(), open_lab()
    first.select_option("#speed", label="2 a second")
    press(first, "Run")
    expect(first.locator("#clock")).not_to_have_text("1 of 400 generations")
    press(first, "Pause")
    press(first, "Run")
    expect(first.locator("#pause")).to_be_enabled()
    press(second, "Step")
    expect(second.locator("#clock")).to_have_text("2 of 400 generations")
    assert not ended.is_set()
    first.close()
    assert ended.wait(PATIENCE)
    press(second, "Step")
    expect(second.locator("#clock")).to_have_text("3 of 400 generations")
