"""Answer the page's HTTP requests. The routes are private, and may change with the page."""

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

from cliquekit._io.errors import USER_ERRORS, InputError, describe_error
from cliquekit._io.hashing import hash_values
from cliquekit.vision.datasets.exporting.export import check_formats
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels.file import decode_image
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.learning.model import check_destination
from cliquekit.vision.page import html
from cliquekit.vision.review import merging, tasks
from cliquekit.vision.review.jobs import Jobs
from cliquekit.vision.review.loading import NotReadyError
from cliquekit.vision.review.masking import MaskWorker
from cliquekit.vision.review.opening import locate_model
from cliquekit.vision.review.pictures import ChangedError, Pictures
from cliquekit.vision.review.regions import Region
from cliquekit.vision.review.segmenter import Segmenter
from cliquekit.vision.review.similar import SimilarObjects
from cliquekit.vision.review.store import OutdatedError, Store

Params = dict[str, Any]
"""A request's query parameters and the fields of its JSON body, in one dictionary."""

_SPARE_BYTES = 8_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class Routes:
    """The request handlers. Each takes the request's parameters, and returns the response."""

    def __init__(self, store: Store, jobs: Jobs, options: tasks.Options) -> None:
        self._store, self._jobs, self._options = store, jobs, options
        self._pictures = Pictures(Cache(options.cache_dir))
        self._segmenter = Segmenter(self._pictures, options.device)
        self._similar = SimilarObjects(self._pictures, options.device)
        self._mask_worker = MaskWorker(store, self._segmenter)
        self._mask_worker.make_missing_masks()
        # For each job, by its start time, the state that its next undo or redo restores.
        self._undo_states: dict[float, Labels] = {}
        self._open_place = -1  # the index of the image that is open in the editor
        self._model_path = locate_model(store.path)
        self._compact_path = store.path.with_name(f"{store.path.stem}-compact.npz")

    def build_app(self) -> Starlette:
        gets = {
            "/": self.get_page,
            "/changes": self.get_changes,
            "/picture": self.get_picture,
            "/thumbnail": self.get_thumbnail,
            "/crop": self.get_crop,
            "/model": self.get_model,
            "/compact": self.get_compact_model,
        }
        posts = {
            "/save": self.save_edits,
            "/click": self.find_boxes_at_click,
            "/mask": self.make_mask,
            "/similar": self.find_similar,
            "/discover": self.start_discovery,
            "/learn": self.start_learning,
            "/refit": self.start_refit,
            "/train": self.start_training,
            "/undo": self.undo_job,
            "/export": self.start_export,
            "/cancel": self.cancel_job,
        }
        routes = [
            Route(path, self._make_endpoint(handler), methods=[method])
            for method, handlers in (("GET", gets), ("POST", posts))
            for path, handler in handlers.items()
        ]
        return Starlette(routes=routes)

    def get_page(self, _: Params) -> Response:
        """Return the editor's HTML, with a policy that lets only its own scripts run."""
        nonce, path = secrets.token_urlsafe(), self._store.path
        page = html.render_page({"key": hash_values(str(path)), "file": str(path)}, nonce=nonce)
        return Response(
            page,
            200,
            {"Content-Security-Policy": _CONTENT_SECURITY_POLICY.format(nonce)},
            "text/html",
        )

    def get_changes(self, params: Params) -> Response:
        """Return the job's status, and what has changed in the result `since` a revision."""
        self._open_place = int(params.get("open", -1))
        # Read the job's status first, so that the page never sees its end before its last boxes.
        job = json.dumps(self._jobs.status and asdict(self._jobs.status))
        changes = self._store.encode_changes_since(params["since"])
        has_model = json.dumps(self._model_path.is_file())
        text = f'{{"job": {job}, "has_model": {has_model}, "changes": {changes}}}'
        return Response(text, media_type="application/json")

    def save_edits(self, params: Params) -> Response:
        """Save the page's edits, and return the new revision."""
        revision = self._store.save(params)
        self._mask_worker.make_missing_masks()
        return _respond_json(revision)

    def get_picture(self, params: Params) -> Response:
        """Return a JPEG of a whole image."""
        return _respond_jpeg(self._pictures.read_whole(*self._get_image(params)))

    def get_thumbnail(self, params: Params) -> Response:
        return _respond_jpeg(self._pictures.read_thumbnail(*self._get_image(params)))

    def get_crop(self, params: Params) -> Response:
        """Return a JPEG of a `region` of an image, with at most `side` pixels on its long side."""
        region = [*map(float, params["region"].split(","))]
        return _respond_jpeg(
            self._pictures.read_crop(*self._get_image(params), region, int(params["side"]))
        )

    def find_boxes_at_click(self, params: Params) -> Response:
        """Return the boxes that SAM sees at a clicked point.

        With no point, only compute SAM's embedding of the view, so that the first click is fast.
        """
        view = self._get_view(params)
        if "point" in params:
            return _respond_json(self._segmenter.find_boxes(*view, _read_point(params)))
        self._segmenter.embed_region(*view)
        return _respond_json([])

    def make_mask(self, params: Params) -> Response:
        """Return a box's mask and corners. With a clicked point, first add or remove that part."""
        labels, image, region = self._get_view(params)
        stored = {"path": image.path, "width": image.width, "height": image.height}
        [box] = decode_image(stored | {"boxes": [params["box"] | {"object": 0}]}, 1, ()).boxes
        if "point" in params:
            mask, xyxy = self._segmenter.correct_mask(
                labels, image, region, box, _read_point(params)
            )
            return _respond_json({"mask": mask, "xyxy": xyxy})
        return _respond_json(
            {"mask": self._segmenter.make_mask(labels, image, box), "xyxy": box.xyxy}
        )

    def find_similar(self, params: Params) -> Response:
        """Return the boxes of objects that look like the `wanted` boxes, and not like `others`."""
        return _respond_json(
            self._similar.find_offers(*self._get_view(params), params["wanted"], params["others"])
        )

    def start_discovery(self, params: Params) -> Response:
        """Start a job that discovers the images' common object."""
        return self._start_job("Discovery", tasks.discover, params, self._options)

    def start_learning(self, _: Params) -> Response:
        """Start a job that learns a detector from the labels, and relabels the images with it."""
        check_destination(self._model_path)
        return self._start_job("Learning", tasks.learn, self._model_path, self._options)

    def start_refit(self, params: Params) -> Response:
        """Start a background job that learns again, and relabels only the images at `places`."""
        check_destination(self._model_path)
        with self._store.lock_latest() as labels:
            places = [range(len(labels.images)).index(place) for place in params["places"]]
            work = partial(tasks.refit, labels, places, self._model_path, self._options)

        def receive(message: tasks.NewBoxes | tasks.RoundScores) -> None:
            merging.commit_refit_message(self._store, message, labels, self._open_place)

        self._jobs.start("Learning", work, receive, is_automatic=True)
        return _respond_json(None)

    def start_training(self, params: Params) -> Response:
        """Start a job that trains a compact detector for a number of `seconds`."""
        check_destination(self._compact_path)
        arguments = self._compact_path, float(params["seconds"]), self._options
        return self._start_job("Training", tasks.train_compact, *arguments)

    def undo_job(self, params: Params) -> Response:
        """Undo the boxes of the job that began at the time `started`. A second call redoes them."""
        self._jobs.make_way_for_job()
        if params["started"] not in self._undo_states:
            return _respond_text(410, "the server has restarted since")
        with self._store.lock_latest() as labels:
            merging.restore_boxes(self._store, self._undo_states[params["started"]])
            self._undo_states[params["started"]] = labels
        return _respond_json(None)

    def start_export(self, params: Params) -> Response:
        """Start a job that exports data sets into the result's folder."""
        folder = self._store.path.parent
        if not (formats := check_formats(folder, params["formats"])):
            raise InputError("choose at least one format")
        return self._start_job("Export", tasks.export, folder, params | {"formats": formats})

    def cancel_job(self, _: Params) -> Response:
        self._jobs.cancel()
        return _respond_json(None)

    def get_model(self, _: Params) -> Response:
        """Return the file of the detector that Learn has made, for download."""
        return Response(self._model_path.read_bytes(), media_type="application/octet-stream")

    def get_compact_model(self, _: Params) -> Response:
        """Return the file of the compact detector, for download."""
        return Response(self._compact_path.read_bytes(), media_type="application/octet-stream")

    def _start_job(self, title: str, task: Callable[..., str], *arguments: object) -> Response:
        """Start `task` on the latest labels, and merge what it sends into the store.

        For discovery and Learn, also remember the labels as they are now, for undo.
        """
        self._store.relink()  # so that the job and the result agree on each image's file
        with self._store.lock_latest() as labels:
            work = partial(task, labels, *arguments)
        status = self._jobs.start(title, work, merging.JobReceiver(self._store, labels).receive)
        if task in (tasks.discover, tasks.learn):
            self._undo_states[status.started] = labels
        return _respond_json(None)

    def _get_image(self, params: Params) -> tuple[Labels, LabelledImage]:
        """Return the labels, and the image at the request's index `place`.

        Requests give an index and never a path, so they cannot reach any other file.
        """
        labels = self._store.labels
        return labels, labels.images[range(len(labels.images)).index(int(params["place"]))]

    def _get_view(self, params: Params) -> tuple[Labels, LabelledImage, Region]:
        """Return the labels, the requested image, and the region of it that is in view."""
        return *self._get_image(params), Region(*map(int, params["region"]))

    def _make_endpoint(
        self, handler: Callable[[Params], Response]
    ) -> Callable[[Request], Awaitable[Response]]:
        """Wrap a handler as a Starlette endpoint, which runs it in a thread.

        The endpoint limits the request's size, parses its parameters, turns errors into HTTP
        statuses, and adds the security headers.
        """

        def respond(query: Params, body: bytes) -> Response:
            try:
                params = query | (json.loads(body) if body else {})
                try:
                    return handler(params)
                except ChangedError:
                    self._store.relink()  # record the photo as it is now, and try again
                    return handler(params)
            except NotReadyError as step:
                return _respond_text(202, str(step))
            except OutdatedError:
                return _respond_text(409, "the result has changed meanwhile")
            except USER_ERRORS as error:
                return _respond_text(
                    422 if isinstance(error, InputError) else 503, describe_error(error)
                )
            except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
                return _respond_text(400, f"a faulty request: {error!r}")

        async def endpoint(request: Request) -> Response:
            # The limit grows with the result, since removing a class sends every box again.
            limit, body = _SPARE_BYTES + 2 * self._store.n_bytes, bytearray()
            try:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limit:
                        return _respond_text(413, f"a request may have {limit:,} bytes")
            except ClientDisconnect:
                return _respond_text(400, "the request is cut short")
            response = await run_in_threadpool(respond, {**request.query_params}, bytes(body))
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return endpoint


def _read_point(params: Params) -> tuple[float, float]:
    x, y = map(float, params["point"])
    return x, y


def _respond_json(value: object) -> Response:
    return Response(json.dumps(value), media_type="application/json")


def _respond_jpeg(jpeg: bytes) -> Response:
    return Response(jpeg, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")


def _respond_text(status: int, message: str) -> Response:
    """Return a plain-text response, for an error or for a network that is not ready yet."""
    return Response(message.encode(errors="replace"), status, media_type="text/plain")
