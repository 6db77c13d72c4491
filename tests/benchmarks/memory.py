"""Ends a benchmark that takes too much memory, before it takes the machine down."""

import os
import sys
import threading
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def memory_cap(limit_bytes):
    """Watch this process and all that it started. An address-space limit would stop Chromium and the JVM."""
    done = threading.Event()

    def watch():
        while not done.wait(1):
            children = psutil.Process().children(recursive=True)
            if sum(map(_resident, [psutil.Process(), *children])) > limit_bytes:
                print(f"The benchmark passed its memory cap of {limit_bytes / 2**30:g} GiB", file=sys.stderr)
                for child in children:
                    with suppress(psutil.Error):
                        child.kill()
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _resident(process):
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
