import pytest

from tests.support.engine_page import EnginePage, bare_site
from tests.support.fixtures.browser import Pages
from tests.support.host import Host


@pytest.fixture(scope="session")
def bare(assets, tmp_path_factory):
    """A host with the engines and an empty data/ folder."""
    folder = tmp_path_factory.mktemp("bare")
    roles = bare_site(assets, folder)
    with Host(folder) as host:
        host.roles = roles
        yield host


@pytest.fixture(scope="session")
def engine(browser, bare):
    pages = Pages(browser)
    yield EnginePage(pages(bare.url + "blank.html"), bare.roles)
    pages.close()


@pytest.fixture
def publish(bare, request):
    """Put bytes on the bare host under a name of this test's own, and get their source."""

    def put(content, name="file.parquet", immutable=False):
        path = f"data/{abs(hash(request.node.nodeid))}-{name}"
        (bare.folder / path).write_bytes(content)
        bare.clear()
        return {"url": bare.url + path} | ({"immutable": True, "bytes": len(content)} if immutable else {})

    return put
