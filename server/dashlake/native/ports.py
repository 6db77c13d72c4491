"""The core's ports on native DuckDB and pyarrow."""

import time

from dashlake.native.engine import NativeEngine
from dashlake.native.files import NativeFiles
from dashlake_core.ports import Ports


class SystemClock:
    def now(self) -> float:
        return time.time()

    def elapsed(self) -> float:
        return time.perf_counter()


def native_ports(engine: NativeEngine | None = None) -> Ports:
    engine = engine or NativeEngine()
    return Ports(engine=engine, files=NativeFiles(engine), clock=SystemClock())
