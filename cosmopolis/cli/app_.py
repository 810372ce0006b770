import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

WorkspacePath = Annotated[
    Path, typer.Argument(metavar="DIR", help="A study, or the directory that holds your studies.")
]


def run_command(
    directory: WorkspacePath = Path(),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes a free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Design, run and read studies in the browser."""
    from cosmopolis.app.launcher import publish_address
    from cosmopolis.app.server import AppServer

    server = AppServer(directory, port)
    with publish_address(server.workspace, server.url) as running_url, suppress(KeyboardInterrupt):
        url = server.url if port else running_url
        typer.echo(f"Cosmopolis is at {url}")
        if not no_browser:
            # With some browsers, the call returns only when the browser exits.
            Thread(target=webbrowser.open, args=[url], daemon=url == server.url).start()
        if url == server.url:
            server.serve_requests()
        else:
            server.close_socket()
