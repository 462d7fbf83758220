"""OHIF in headless Chromium, reading from an Orthanc."""

import json
import os
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.needs import needs_tool, unavailable
from tests.support.network import wait_until

_PATIENCE_SECONDS = 240
_VIEWPORT = ".cornerstone-viewport-element"
_CONFIG = {
    "routerBasename": "/",
    "extensions": [],
    "modes": [],
    "showStudyList": True,
    "maxNumberOfWebWorkers": 1,
    "investigationalUseDialog": {"option": "never"},
    "defaultDataSourceName": "orthanc",
    "dataSources": [
        {
            "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
            "sourceName": "orthanc",
            "configuration": {
                **dict.fromkeys(["qidoRoot", "wadoRoot", "wadoUriRoot"], "/dicom-web"),
                "name": "orthanc",
                "imageRendering": "wadors",
                "thumbnailRendering": "wadors",
                "enableStudyLazyLoad": True,
                "omitQuotationForMultipartRequest": True,
            },
        }
    ],
}
# As shipped, these point at public hosts.
_REPLACED = {"/app-config.js": f"window.config = {json.dumps(_CONFIG)};", "/init-service-worker.js": "", "/sw.js": ""}

_ON_SCREEN = """corners => {
    const {viewportGridService, cornerstoneViewportService} = window.services;
    const viewport = cornerstoneViewportService.getCornerstoneViewport(viewportGridService.getActiveViewportId());
    const {imageData} = viewport.getImageData();
    return corners.map(([x, y]) => viewport.worldToCanvas(imageData.indexToWorld([x - 0.5, y - 0.5, 0])));
}"""


class Viewer:
    def __init__(self, page, url, screenshots):
        self.page, self._url, self._screenshots = page, url, screenshots

    def open_study(self, source):
        self.page.goto(f"{self._url}/viewer?StudyInstanceUIDs={source.StudyInstanceUID}")
        self.page.locator(f"{_VIEWPORT} canvas").wait_for()

    def open_series(self, result):
        self.page.get_by_text(result.SeriesDescription).first.dblclick()

    def wait_for_picture(self, name, shows):
        """The viewport's pixels once `shows` is true of them. The whole window is saved, also on failure."""

        def ready():
            self.page.wait_for_timeout(1500)
            pixels = np.asarray(Image.open(BytesIO(self.page.locator(_VIEWPORT).screenshot())).convert("RGB"))
            return [pixels] if shows(pixels.astype(int)) else None

        try:
            return wait_until(ready, _PATIENCE_SECONDS, f"OHIF to show {name}")[0].astype(int)
        finally:
            self.page.screenshot(path=self._screenshots / f"{name}.png")

    def to_screen(self):
        """The matrix from the shown image's points to the viewport's pixels."""
        origin, across, down = np.array(self.page.evaluate(_ON_SCREEN, [[0, 0], [1000, 0], [0, 1000]]))
        return np.vstack([np.column_stack([(across - origin) / 1000, (down - origin) / 1000, origin]), (0, 0, 1)])

    def annotations(self):
        """The points of each line that is drawn over the image, in the viewport's pixels."""
        lines = self.page.locator("svg.svg-layer polyline")
        return lines.evaluate_all("lines => lines.map(line => [...line.points].map(point => [point.x, point.y]))")


@contextmanager
def running_viewer(orthanc, screenshots):
    """OHIF's files are served under Orthanc's own address. Nothing else can be reached."""
    files = Path(os.environ.get("OHIF_DIST", "missing"))
    if not (files / "index.html").exists():
        unavailable("OHIF is missing: run `make test-browser`")

    def answer(route):
        url = urlsplit(route.request.url)
        file = files / url.path.lstrip("/")
        if f"{url.scheme}://{url.netloc}" != orthanc.url:
            route.abort()
        elif url.path in _REPLACED:
            route.fulfill(body=_REPLACED[url.path], content_type="text/javascript")
        else:
            route.fulfill(path=file if file.is_file() else files / "index.html")

    screenshots.mkdir(parents=True, exist_ok=True)
    arguments = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=needs_tool("chromium"), args=arguments)
        context = browser.new_context(viewport={"width": 1600, "height": 900}, service_workers="block")
        context.set_default_timeout(_PATIENCE_SECONDS * 1000)
        context.route(lambda url: not url.startswith(orthanc.dicomweb_url), answer)
        context.add_init_script("localStorage.setItem('shownTours', JSON.stringify(['basicViewerTour']))")
        yield Viewer(context.new_page(), orthanc.url, screenshots)
        browser.close()
