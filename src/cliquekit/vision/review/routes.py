"""What the page may ask of the server. These routes are private to the two."""

import json
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from cliquekit._io.errors import USER_ERRORS, InputError, describe
from cliquekit._io.hashing import value_hash
from cliquekit.vision.datasets.export import check_formats
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels.file import decode_image
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.learning.model import check_destination
from cliquekit.vision.page import html
from cliquekit.vision.review import merging, tasks
from cliquekit.vision.review.jobs import Jobs
from cliquekit.vision.review.loading import NotReadyError
from cliquekit.vision.review.masking import Masking
from cliquekit.vision.review.opening import locate_model
from cliquekit.vision.review.pictures import ChangedError, Pictures
from cliquekit.vision.review.regions import Region
from cliquekit.vision.review.segmenter import Segmenter
from cliquekit.vision.review.similar import SimilarObjects
from cliquekit.vision.review.store import OutdatedError, Store

Asked = dict[str, Any]
"""A request's query and its JSON, as one."""

_SPARE_BYTES = 8_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class Routes:
    def __init__(self, store: Store, jobs: Jobs, options: tasks.Options) -> None:
        self._store, self._jobs, self._options = store, jobs, options
        self._pictures = Pictures(Cache(options.cache_dir))
        self._segmenter = Segmenter(self._pictures, options.device)
        self._similar = SimilarObjects(self._pictures, options.device)
        self._masking = Masking(store, self._segmenter)
        self._masking.catch_up()
        self._other_state: dict[float, Labels] = {}  # of each job: what undo or redo leads to
        self._open_place = -1  # of the image that the person is looking at
        self._model_path = locate_model(store.path)
        self._compact_path = store.path.with_name(f"{store.path.stem}-compact.npz")

    def app(self) -> Starlette:
        gets = (self.changes, self.picture, self.thumbnail, self.crop, self.model, self.compact)
        posts = (
            self.save,
            self.click,
            self.mask,
            self.similar,
            self.discover,
            self.learn,
            self.refit,
            self.train,
            self.undo,
            self.export,
            self.cancel,
        )
        routes = [Route("/", self._endpoint(self.page))]
        for method, handlers in (("GET", gets), ("POST", posts)):
            routes += [
                Route(f"/{h.__name__}", self._endpoint(h), methods=[method]) for h in handlers
            ]
        return Starlette(routes=routes)

    def page(self, _: Asked) -> Response:
        nonce, path = secrets.token_urlsafe(), self._store.path
        page = html.render({"key": value_hash(str(path)), "file": str(path)}, nonce=nonce)
        return Response(page, 200, {"Content-Security-Policy": _POLICY.format(nonce)}, "text/html")

    def changes(self, asked: Asked) -> Response:
        self._open_place = int(asked.get("open", -1))
        # The job comes first, so that the page never sees its end before its last boxes.
        job = json.dumps(self._jobs.status and asdict(self._jobs.status))
        changes = self._store.changes_since(asked["since"])
        has_model = json.dumps(self._model_path.is_file())
        text = f'{{"job": {job}, "has_model": {has_model}, "changes": {changes}}}'
        return Response(text, media_type="application/json")

    def save(self, asked: Asked) -> Response:
        revision = self._store.save(asked)
        self._masking.catch_up()
        return _as_json(revision)

    def picture(self, asked: Asked) -> Response:
        return _as_jpeg(self._pictures.whole(*self._image(asked)))

    def thumbnail(self, asked: Asked) -> Response:
        return _as_jpeg(self._pictures.thumbnail(*self._image(asked)))

    def crop(self, asked: Asked) -> Response:
        region = [*map(float, asked["region"].split(","))]
        return _as_jpeg(self._pictures.crop(*self._image(asked), region, int(asked["side"])))

    def click(self, asked: Asked) -> Response:
        """List the boxes of a point. With no point, only get ready for one."""
        view = self._view(asked)
        if "point" in asked:
            return _as_json(self._segmenter.find_boxes(*view, _read_point(asked)))
        self._segmenter.embed_region(*view)
        return _as_json([])

    def mask(self, asked: Asked) -> Response:
        """Return a box's mask and corners, after a click if there is a point."""
        labels, image, region = self._view(asked)
        stored = {"path": image.path, "width": image.width, "height": image.height}
        [box] = decode_image(stored | {"boxes": [asked["box"] | {"object": 0}]}, 1, ()).boxes
        if "point" in asked:
            mask, xyxy = self._segmenter.correct_mask(
                labels, image, region, box, _read_point(asked)
            )
            return _as_json({"mask": mask, "xyxy": xyxy})
        return _as_json({"mask": self._segmenter.make_mask(labels, image, box), "xyxy": box.xyxy})

    def similar(self, asked: Asked) -> Response:
        return _as_json(self._similar.find(*self._view(asked), asked["wanted"], asked["others"]))

    def discover(self, asked: Asked) -> Response:
        return self._start("Discovery", tasks.discover, asked, self._options)

    def learn(self, _: Asked) -> Response:
        check_destination(self._model_path)
        return self._start("Learning", tasks.learn, self._model_path, self._options)

    def refit(self, asked: Asked) -> Response:
        """Learn again in the background, and relabel the images that the person will see next."""
        check_destination(self._model_path)
        with self._store.latest() as labels:
            places = [range(len(labels.images)).index(place) for place in asked["places"]]
            work = partial(tasks.refit, labels, places, self._model_path, self._options)

        def receive(message: tasks.NewBoxes | tasks.Learnt) -> None:
            merging.receive_refit(self._store, message, labels, self._open_place)

        self._jobs.start("Learning", work, receive, is_automatic=True)
        return _as_json(None)

    def train(self, asked: Asked) -> Response:
        check_destination(self._compact_path)
        arguments = self._compact_path, float(asked["seconds"]), self._options
        return self._start("Training", tasks.train_compact, *arguments)

    def undo(self, asked: Asked) -> Response:
        """Take back the boxes of a job. Asking again brings them back."""
        self._jobs.make_way()
        if asked["started"] not in self._other_state:
            return _refusal(410, "the server has restarted since")
        with self._store.latest() as labels:
            merging.restore_boxes(self._store, self._other_state[asked["started"]])
            self._other_state[asked["started"]] = labels
        return _as_json(None)

    def export(self, asked: Asked) -> Response:
        folder = self._store.path.parent
        if not (formats := check_formats(folder, asked["formats"])):
            raise InputError("choose at least one format")
        return self._start("Export", tasks.export, folder, asked | {"formats": formats})

    def cancel(self, _: Asked) -> Response:
        self._jobs.cancel()
        return _as_json(None)

    def model(self, _: Asked) -> Response:
        return Response(self._model_path.read_bytes(), media_type="application/octet-stream")

    def compact(self, _: Asked) -> Response:
        return Response(self._compact_path.read_bytes(), media_type="application/octet-stream")

    def _start(self, title: str, task: Callable[..., str], *arguments: object) -> Response:
        self._store.relink()  # so that the job and the result agree on each image's file
        with self._store.latest() as labels:
            work = partial(task, labels, *arguments)
        status = self._jobs.start(title, work, partial(merging.receive, self._store))
        if task in (tasks.discover, tasks.learn):
            self._other_state[status.started] = labels
        return _as_json(None)

    def _image(self, asked: Asked) -> tuple[Labels, LabelledImage]:
        """Images go by their place, so no request names a file."""
        labels = self._store.labels
        return labels, labels.images[range(len(labels.images)).index(int(asked["place"]))]

    def _view(self, asked: Asked) -> tuple[Labels, LabelledImage, Region]:
        return *self._image(asked), Region(*map(int, asked["region"]))

    def _endpoint(
        self, handler: Callable[[Asked], Response]
    ) -> Callable[[Request], Awaitable[Response]]:
        def respond(query: Asked, body: bytes) -> Response:
            try:
                asked = query | (json.loads(body) if body else {})
                try:
                    return handler(asked)
                except ChangedError:
                    self._store.relink()
                    return handler(asked)
            except NotReadyError as step:
                return _refusal(202, str(step))
            except OutdatedError:
                return _refusal(409, "the result has changed meanwhile")
            except USER_ERRORS as error:
                return _refusal(422 if isinstance(error, InputError) else 503, describe(error))
            except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
                return _refusal(400, f"a faulty request: {error!r}")

        async def endpoint(request: Request) -> Response:
            # Removing a class renumbers, and so sends, every box.
            limit, body = _SPARE_BYTES + 2 * self._store.n_bytes, bytearray()
            try:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limit:
                        return _refusal(413, f"a request may have {limit:,} bytes")
            except ClientDisconnect:
                return _refusal(400, "the request is cut short")
            response = await run_in_threadpool(respond, {**request.query_params}, bytes(body))
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return endpoint


def _read_point(asked: Asked) -> tuple[float, float]:
    x, y = map(float, asked["point"])
    return x, y


def _as_json(value: object) -> Response:
    return Response(json.dumps(value), media_type="application/json")


def _as_jpeg(jpeg: bytes) -> Response:
    return Response(jpeg, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")


def _refusal(status: int, message: str) -> Response:
    return Response(message.encode(errors="replace"), status, media_type="text/plain")
