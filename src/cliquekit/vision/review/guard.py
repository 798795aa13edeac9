"""Refuse every request that does not come from the page opened at the printed address."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# Any port is allowed, so that a tunnel works. Other host names are not: a web site can make its
# own name resolve to this machine (DNS rebinding).
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


class Guard:
    """ASGI middleware that answers 403 unless a request's host, origin and token are right."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._find_refusal(HTTPConnection(scope))
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send)

    def _find_refusal(self, request: HTTPConnection) -> str | None:
        """Return the message with which to refuse a request, or None if it is allowed."""
        host = request.headers.get("host", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            return "cliquekit review answers only at 127.0.0.1 and localhost."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "cliquekit review takes no requests from other pages."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "Open the whole address that cliquekit review printed. It is new at each start."
        return None
