"""The real web UI in Chromium. Needs the ``browser`` extra."""

import json
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import attrs
from playwright.sync_api import Locator, Page, sync_playwright

from ._machine import Machine

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_PATIENCE_MS = 90_000


@attrs.frozen
class WebChat:
    """A logged-in browser tab on a running ``omd``. ``url`` is the server's origin.

    Another program opens ``login`` once before its cookies count.
    """

    page: Page
    url: str
    process: "subprocess.Popen[str]"
    login: str = ""

    @property
    def box(self) -> Locator:
        """The message box."""
        return self.page.locator("[contenteditable=true], textarea").last

    def send(self, text: str) -> None:
        """Type a message or a slash command, and send it."""
        self.box.fill(text)
        self.page.get_by_role("button", name="Send message").click()

    def see(self, text: str) -> Locator:
        """Wait until this text is on screen."""
        found = self.page.get_by_text(text).locator("visible=true").first
        found.wait_for()
        return found

    def decide(self, option: str) -> None:
        """Answer an approval card with ``Approve``, ``Always`` or ``Reject``."""
        self.page.get_by_role("radio", name=re.compile(f"^{option}")).click()
        self.page.get_by_role("button", name="Submit", exact=True).click()


@contextmanager
def open_chat(
    machine: Machine, chromium: str, *, storage: Mapping[str, str] | None = None
) -> Iterator[WebChat]:
    """Start ``omd`` in the machine's project and open its chat.

    ``storage`` is what the browser kept in ``localStorage`` from an earlier visit.
    """
    patch = machine.home.root / "profiles" / "omd" / "cordis.patch.yml"
    if not patch.exists():
        machine.write(patch, "- {id: ui-plugin-manager, config: {registryProbeEnabled: false}}\n")
    argv = [*machine.argv, "--no-open", "--port", "0"]
    with subprocess.Popen(
        argv,
        cwd=machine.workspace,
        env=machine.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
                page = browser.new_page(locale="en-US", viewport={"width": 1200, "height": 900})
                page.set_default_timeout(_PATIENCE_MS)
                # On a machine with no route out the browser says it is offline, and the UI waits.
                page.add_init_script("Object.defineProperty(navigator, 'onLine', {value: true})")
                if storage:
                    kept = f"Object.assign(localStorage, {json.dumps(storage)})"
                    page.add_init_script(f"if (!localStorage.length) {kept}")
                login = _printed_address(process)
                page.goto(login)
                page.add_locator_handler(
                    page.get_by_role("dialog", name="Preview Notice"),
                    lambda notice: notice.get_by_role("button", name="Continue").click(),
                )
                page.get_by_role("button", name=re.compile("^Access mode")).hover()
                yield WebChat(page, login.partition("/?")[0], process, login)
        finally:
            process.terminate()


def _printed_address(process: "subprocess.Popen[str]") -> str:
    for line in process.stdout or ():
        if found := re.search(r"http://\S+token=\S+", line):
            return found[0]
    raise AssertionError(f"omd exited with {process.wait()} before it printed its address")
