"""Driving the studio as an author does."""

from playwright.sync_api import expect

from tests.support.fixtures.browser import TIMEOUT_MS
from tests.support.viewing import call

expect.set_options(timeout=TIMEOUT_MS)


class StudioPage:
    def __init__(self, page):
        self.page = page
        self.editor = page.get_by_role("textbox", name="Script")

    def call(self, member, *arguments):
        return call(self.page, member, *arguments)

    def ready(self):
        self.page.evaluate("dashlake.ready.then(() => dashlake.idle())")
        return self

    def set(self, text):
        """Replaces the script, and gives the number of tasks that this ran."""
        before = self.call("stats")["tasksRun"]
        self.call("setScript", text)
        self.call("idle")
        return self.call("stats")["tasksRun"] - before

    def text(self):
        self.call("idle")
        return "\n".join(self.editor.locator(".cm-line").all_text_contents())

    def type_at_end(self, text):
        self.editor.focus()
        self.page.keyboard.press("Control+End")
        self.page.keyboard.type(text)

    def rows(self, chart):
        self.call("idle")
        return sorted(self.call("drawn", chart)["rows"])

    def states(self):
        self.call("idle")
        self.page.evaluate("new Promise((resolve) => requestAnimationFrame(resolve))")
        return self.editor.locator("[data-note]").evaluate_all(
            "lines => lines.map(line => line.dataset.statement)"
        )

    def card(self, name):
        return self.page.locator(f'[data-card="{name}"]')

    def edit_card(self, name):
        self.card(name).get_by_role("button", name="Edit").click()
        return self.card(name).get_by_role("dialog")

    def drag(self, handle, right, down):
        handle.hover()
        box = handle.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(
            box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down, steps=3
        )
        self.page.mouse.up()

    def drop(self, name, content):
        transfer = self.page.evaluate_handle(
            """([name, content]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([content], name));
                return transfer;
            }""",
            [name, content],
        )
        self.editor.dispatch_event("drop", {"dataTransfer": transfer})
