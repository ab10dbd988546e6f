"""Drives Chromium through ChromeDriver. It can reach only local files and this machine's loopback."""

import base64
import json
import os
import re
import shutil
import subprocess
import time
import urllib.request
from contextlib import contextmanager

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
ENTER, DOWN, RIGHT = "\ue007", "\ue015", "\ue014"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def is_installed():
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


class Browser:
    def __init__(self, address):
        self.address = address

    def send(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        with _DIRECT.open(urllib.request.Request(self.address + path, data, method=method), timeout=120) as answer:
            return json.load(answer)["value"]

    def command(self, name, **parameters):
        return self.send("/goog/cdp/execute", {"cmd": name, "params": parameters})

    def open(self, path, width=1200, *, scripts=True):
        screen = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": width < 600}
        self.command("Emulation.setDeviceMetricsOverride", **screen)
        self.command("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.requests()
        self.send("/url", {"url": path.as_uri()})
        deadline = time.monotonic() + 60  # the driver may return before the deferred scripts have run
        while self.run("return document.readyState") != "complete":
            assert time.monotonic() < deadline, f"{path} did not load"

    def run(self, script):
        return self.send("/execute/sync", {"script": script, "args": []})

    def _element(self, selector):
        (found,) = self.send("/element", {"using": "css selector", "value": selector}).values()
        return f"/element/{found}"

    def text(self, selector):
        """As a visitor sees it: "" if it is hidden."""
        return self.send(f"{self._element(selector)}/text")

    def rows(self, selector):
        return self.run(
            f"return [...document.querySelector('{selector}').rows].map(r => [...r.cells].map(c => c.innerText))"
        )

    def type(self, selector, keys):
        self.send(f"{self._element(selector)}/value", {"text": keys})

    def click(self, selector):
        self.send(f"{self._element(selector)}/click", {})

    def search(self, words):
        self.send(f"{self._element('#search')}/clear", {})
        self.type("#search", words + ENTER)

    def requests(self):
        """The addresses that pages have asked for since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self.send("/se/log", {"type": "performance"}))
        return [each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"]

    def errors(self):
        return [entry["message"] for entry in self.send("/se/log", {"type": "browser"}) if entry["level"] == "SEVERE"]

    def picture(self):
        return base64.b64decode(self.send("/screenshot"))


@contextmanager
def chromium(profile):
    """`profile` is an empty folder."""
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = {"binary": shutil.which("chromium"), "args": [*_FLAGS, *as_root, f"--user-data-dir={profile}"]}
    wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            port = next(found[1] for line in driver.stdout if (found := re.search(r"successfully on port (\d+)", line)))
            browser = Browser(f"http://127.0.0.1:{port}/session")
            browser.address += "/" + browser.send("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
            try:
                yield browser
            finally:
                browser.send("", method="DELETE")
        finally:
            driver.terminate()
