import json
from functools import partial

import pytest

from cliquekit.vision import discovery
from cliquekit.vision.labels import file
from cliquekit.vision.review import merging, tasks
from cliquekit.vision.review.store import Store

from scenes import learn_colours


@pytest.fixture
def stand_ins(monkeypatch, squares):
    """Let `learn`, `detect` and the editor's jobs run in this process, with no real network."""
    learn_colours(monkeypatch)
    discover, recipe = discovery.discover, {"recipe": squares.recipe}
    monkeypatch.setattr(
        discovery, "discover", lambda *a, **options: discover(*a, **options | recipe)
    )


class Editor:
    """The editor's server, without the page."""

    def __init__(self, options, folder):
        self.store, self._options = Store(folder / "result.json"), options

    def edit(self, place, change):
        """`change` gets the image as JSON, and the list of classes."""
        labels = self.store.labels
        image = json.loads(json.dumps(file.encode_image(labels.images[place], labels)))
        change(image, classes := file.encode_header(labels)["classes"])
        edited = {"places": [place], "images": [image | {"checksum": None}], "classes": classes}
        sender = {"tab": "", "number": 0, "revision": self.store.revision, "edits": []}
        self.store.save(edited | sender | {"cuts": labels.settings.get("cuts", [])})

    def discover(self, name):
        self._run(tasks.discover, {"name": name, "hint": "", "all_instances": True})

    def learn(self):
        """Return a function that undoes it."""
        before = self._run(tasks.learn, self.store.path.with_name("model.npz"))
        return partial(merging.restore_boxes, self.store, before)

    def _run(self, task, argument):
        def receive(message):
            if isinstance(message, tasks.NewBoxes | tasks.RoundScores):
                merging.commit_job_message(self.store, message)

        self.store.relink()
        task(before := self.store.labels, argument, self._options, receive)
        return before


@pytest.fixture
def open_editor(stand_ins, tmp_path):
    return partial(Editor, tasks.Options("cpu", tmp_path / "cache"))
