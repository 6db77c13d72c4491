"""What a build is doing, on stderr."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.text import Text


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, soft_wrap=True)
        self.notes: list[str] = []
        self.seconds: dict[str, float] = {}

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """A terminal shows a spinner and then the time; a log gets the line as the step begins."""
        live = self._console.is_terminal
        if not live:
            self._console.print(Text(f"{name} ..."))
        start = time.perf_counter()
        with self._console.status(Text(name)) if live else nullcontext():
            yield
        self.seconds[name] = time.perf_counter() - start
        if live:
            self._console.print(
                Text.assemble(("✓ ", "green"), name, (f"  {self.seconds[name]:.1f} s", "dim"))
            )

    def note(self, message: str) -> None:
        """Something that the user should know. The report repeats it."""
        self.notes.append(message)
        self._console.print(Text(message, style="yellow"))
