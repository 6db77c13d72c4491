"""An event loop that runs inside the worker's message handler.

Pyodide's own loop goes through the browser's task queue for each callback, and a brush move has dozens.
"""

import asyncio
from typing import Any

TURN_SECONDS = 0.008  # then newer messages, such as a cancel, get their chance


class TurnLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._turn_ends = 0.0
        self._pause: float | None = None

    def turn(self) -> float | None:
        """Run what is ready. Returns the seconds until the next turn is due, or None if nothing waits."""
        self._turn_ends = self.time() + TURN_SECONDS
        self.run_forever()
        # A timer that fell due in the last step may have made more work.
        return 0 if self._ready else self._pause  # type: ignore[attr-defined]

    def select(self, timeout: float | None) -> list[Any]:
        """Where a loop would sleep, this one stops."""
        if timeout != 0 or self.time() >= self._turn_ends:
            self._pause = timeout
            self.stop()
        return []

    def _process_events(self, events: list[Any]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass
