import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from cliquekit import vision
from cliquekit.vision.review import similar
from cliquekit.vision.review.server import open_server
from cliquekit.vision.review.tasks import Options

from scenes import ColourFinder


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setattr(
        similar,
        "stages",
        SimpleNamespace(BACKBONE=(), load_similar_finder=lambda _: ColourFinder()),
    )
    with ExitStack() as stack:

        def start(path, out=None):
            options = Options("cpu", tmp_path / "cache")
            server = stack.enter_context(open_server(path, out, 0, 5, options))
            (thread := threading.Thread(target=server.run)).start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return server.address

        yield start


@pytest.fixture
def out(discover, photos, tmp_path):
    """A result in which photo i has one box, on slot i."""
    discover(photos, name="tile").save(tmp_path / "out")
    return tmp_path / "out"


@pytest.fixture
def page(serve, visit, out):
    return visit(serve(out))


@pytest.fixture
def saved(tmp_path):
    def load(page):
        expect(page.locator("#saved")).to_have_text("Saved")
        return vision.load(tmp_path / "out")

    return load
