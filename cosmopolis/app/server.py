"""The web application, and the server that runs it on the loopback interface."""

import mimetypes
import pkgutil
import socket
from contextvars import Context
from importlib import import_module
from pathlib import Path
from secrets import token_urlsafe
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

import cosmopolis
from cosmopolis.app import pages
from cosmopolis.app.routing import Page, create_json_route, get_study_directory, get_workspace, respond_to_error
from cosmopolis.app.security import HOST, AccessControlMiddleware
from cosmopolis.app.workspace import UnapprovedPluginError, Workspace

MAX_REQUEST_BYTES = 2_000_000_000


class AppServer:
    """Listens on `port` from its construction, or on a free port if that is 0. `url` has the launch token."""

    def __init__(self, directory: Path, port: int = 0, state_directory: Path | None = None) -> None:
        self.workspace = Workspace.from_directory(directory, state_directory)
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise cosmopolis.UserError(f"Cannot listen on port {port}: {error.strerror}. Change `port`.") from None
        port, token = self._socket.getsockname()[1], token_urlsafe(32)
        self.origin = f"http://{HOST}:{port}"
        self.url = f"{self.origin}/?token={token}"
        application = _create_application(self.workspace, port, token)
        application.state.server = self
        config = uvicorn.Config(
            application,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)

    @property
    def is_stopping(self) -> bool:
        """Whether the server is shutting down. An event stream must end then."""
        return self._server.should_exit

    def serve_requests(self) -> None:
        """Block until `request_shutdown` or Ctrl-C."""
        # In an empty context, so that no request draws progress bars in the caller's terminal.
        with self._socket:
            Context().run(self._server.run, [self._socket])

    def close_socket(self) -> None:
        self._socket.close()

    def request_shutdown(self) -> None:
        self._server.should_exit = True


def _create_application(workspace: Workspace, port: int, token: str) -> Starlette:
    # The Windows registry may map these suffixes to text/plain, which a browser refuses for modules and styles.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    modules = pkgutil.iter_modules(pages.__path__, f"{pages.__name__}.")
    all_pages: list[Page] = [import_module(module.name).PAGE for module in modules]
    application = Starlette(
        routes=[
            *(route for page in all_pages for route in page.routes),
            create_json_route("/map", lambda request, _: cosmopolis.describe_map(get_study_directory(request))),
            create_json_route("/approve-plugin", _approve_plugin),
            create_json_route("/quit", lambda request, _: request.app.state.server.request_shutdown()),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ],
        middleware=[Middleware(AccessControlMiddleware, workspace, port, token)],
        exception_handlers=dict.fromkeys((cosmopolis.UserError, OSError, UnapprovedPluginError), respond_to_error),
        max_body_size=MAX_REQUEST_BYTES,
    )
    application.state.workspace = workspace
    application.state.tabs = sorted((page for page in all_pages if page.order), key=lambda page: page.order or 0)
    return application


def _approve_plugin(request: Request, body: dict[str, Any]) -> None:
    get_workspace(request).approve_plugin(body["digest"])
