import asyncio

import pytest

from dashlake.native.ports import native_ports


@pytest.fixture
def ports():
    ports = native_ports()
    yield ports
    ports.engine.close()


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run
