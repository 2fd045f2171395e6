"""A page object that drives report.html through Playwright."""

import base64
import io

import numpy as np
from PIL import Image


class ReportPage:
    """An open report. A ``pixel`` is a (row, column) of the segmented image."""

    def __init__(self, page, directory, shape):
        self.page, self.directory, self.shape = page, directory, shape[-2:]
        self.errors, self.requests = [], []
        page.set_default_timeout(20_000)
        page.on("request", lambda request: self.requests.append(request.url))
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda error: self.errors.append(error))
        page.goto((directory / "report.html").as_uri())
        self.wait_until_rendered()

    def wait_until_rendered(self):
        self.page.wait_for_selector("#summary:not(:empty)")

    def get_text(self, element_id):
        return self.page.text_content(f"#{element_id}")

    def select_view(self, view_name):
        self.page.click(f"#views [value={view_name}]")

    def set_segment_count(self, count):
        self.page.fill("#count", str(count))
        self.page.press("#count", "Enter")

    def _to_viewport_position(self, pixel):
        box = self.page.locator("#viewport").bounding_box()
        y, x = (np.add(pixel, 0.5) / self.shape * (box["height"], box["width"])).tolist()
        return {"x": x, "y": y}

    def click(self, pixel, *modifiers):
        self.page.click(
            "#viewport", position=self._to_viewport_position(pixel), modifiers=modifiers
        )

    def tap(self, pixel):
        self.page.tap("#viewport", position=self._to_viewport_position(pixel))

    def read_canvas(self, element_id="image"):
        url = self.page.eval_on_selector(f"#{element_id}", "canvas => canvas.toDataURL()")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))

    def read_displayed_image(self):
        """Return the main canvas, sampled at the centre of each image pixel."""
        image = Image.fromarray(self.read_canvas())
        return np.asarray(image.resize(self.shape[::-1], Image.Resampling.NEAREST))

    def download_png(self, kind):
        with self.page.expect_download() as download_info:
            self.page.click(f"#downloads [value={kind}]")
        assert download_info.value.suggested_filename.endswith(".png")
        return np.asarray(Image.open(download_info.value.path()))
