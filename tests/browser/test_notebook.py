"""A notebook shows an object's `_repr_html_` in a page of another origin."""

import pytest

import dashlake
from tests.support.built import SALES, sales
from tests.support.fixtures.sites import write_project
from tests.support.viewing import call

pytestmark = pytest.mark.browser


def test_show_gives_a_live_board_in_an_output_cell(open_page, serve, assets, tmp_path):
    shown = dashlake.show(write_project(tmp_path / "project", SALES, sales()))
    try:
        (tmp_path / "index.html").write_text(f"<!doctype html>{shown._repr_html_()}")
        board = open_page(serve(tmp_path).url).wait_for_selector("iframe").content_frame()
        board.wait_for_selector("[data-viz=totals][data-state=ready]")
        assert call(board, "query", "SELECT sum(amount) FROM sales")["rows"] == [[8]]
    finally:
        shown.close()
