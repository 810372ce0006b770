"""Access control for every request: the launch token, the Host and Origin headers, and the response headers."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import cosmopolis
from cosmopolis.app.workspace import Workspace

HOST = "127.0.0.1"
RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
"""A response that sets one of these headers itself keeps its own value."""


class AccessControlMiddleware:
    """Refuse requests that are not from the app's own pages, and guard plugins during all others."""

    def __init__(self, app: ASGIApp, workspace: Workspace, port: int, token: str) -> None:
        self._app, self._workspace, self._token = app, workspace, token
        self._host = HOST if port == 80 else f"{HOST}:{port}"
        # Browsers share cookies between the ports of a host.
        self._cookie_name = f"cosmopolis-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        handler = self._intercept_request(Request(scope)) or self._app
        with cosmopolis.guard_plugins(self._workspace.require_plugin_approval):
            await handler(scope, receive, send_with_headers)

    def _intercept_request(self, request: Request) -> Response | None:
        """Return a refusal, the redirect that exchanges the token for a cookie, or None to serve the request."""
        headers, origin = request.headers, f"http://{self._host}"
        if headers.get("host") != self._host:
            return PlainTextResponse(f"The Host header must be {self._host}.", 403)
        is_read_only = request.method in ("GET", "HEAD")
        is_same_origin = headers.get("origin", origin if is_read_only else None) == origin
        if not is_same_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return PlainTextResponse(f"Only pages of {origin} may send requests. Enter the address directly.", 403)
        if is_read_only and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(self._cookie_name, self._token, httponly=True, samesite="strict")
            return response
        if not self._is_token(request.cookies.get(self._cookie_name, "")):
            return PlainTextResponse(
                "This address lacks the app's launch token. Open Cosmopolis with its launcher, or use the whole "
                "address that it printed.",
                403,
            )
        return None

    def _is_token(self, text: str) -> bool:
        return compare_digest(text.encode(errors="replace"), self._token.encode())
