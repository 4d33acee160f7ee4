"""Headless Chromium with no network, driven through its DevTools pipe."""

import json
import os
import select
import signal
import subprocess
from contextlib import contextmanager

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"),
]
PATIENCE = 60  # seconds


class Tab:
    def __init__(self, process):
        self.process, self.unread, self.events, self.session = process, b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Network.enable")
        # The page's own policy would hide a name that had turned into markup.
        self.call("Page.setBypassCSP", enabled=True)

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        reply = self._until(lambda message: "id" in message)
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, file):
        """Load a page, and return the addresses that it asked for, apart from `data:` ones."""
        self.events.clear()
        self.call("Page.navigate", url=file.as_uri())
        self.value(
            "new Promise(done => document.readyState == 'complete' ? done() : onload = done)"
        )
        asked = [e for e in self.events if e.get("method") == "Network.requestWillBeSent"]
        urls = [event["params"]["request"]["url"] for event in asked]
        return [url for url in urls if not url.startswith("data:")]

    def value(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def _until(self, wanted):
        while True:
            while b"\0" not in self.unread:
                assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no answer"
                data = self.process.stdout.read(2**16)
                assert data, "Chromium has ended"
                self.unread += data
            text, _, self.unread = self.unread.partition(b"\0")
            self.events.append(message := json.loads(text))
            if wanted(message):
                return message


@contextmanager
def browser(program, profile):
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    # Chromium reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **pipes, start_new_session=True) as process:
        try:
            yield Tab(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
