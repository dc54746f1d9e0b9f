"""Takes lab.png, the lab's default run. Needs the dev extra, and chromium on the PATH."""

import io
import shutil
import threading
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tutee.lab.server import listen, server

socket = listen(0)
threading.Thread(target=server().run, args=[[socket]], daemon=True).start()
expect.set_options(timeout=180_000)
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1366, "height": 800})
    page.goto("http://{}:{}".format(*socket.getsockname()))
    expect(page.locator("#clock")).to_have_text("1 of 400 generations")
    page.click("#run")
    expect(page.locator("#clock")).to_have_text("400 of 400 generations")
    expect(page.locator("#pause")).to_be_disabled()
    page.mouse.move(0, 0)
    image = Image.open(io.BytesIO(page.screenshot()))
image.quantize(256, Image.Quantize.FASTOCTREE).save(
    Path(__file__).with_suffix(".png"), optimize=True
)
