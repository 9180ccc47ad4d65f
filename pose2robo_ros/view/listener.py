"""Serve the page on loopback, to its own origin only, and tell its operator from its watchers."""

from __future__ import annotations

import secrets
import socket
import time
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any

import viser
import websockets.asyncio.server

from ..model.errors import Pose2RoboError
from .messages import OPERATOR_PATH

HOST = "127.0.0.1"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_LOADING_SECONDS = 30.0  # after which a page that was fetched will not connect any more
_CATCH_UP_SECONDS = 1.5  # for a page that has just connected to be sent the scene

# Each connection is served by a task of its own, whose callbacks inherit this.
_has_key: ContextVar[bool] = ContextVar("has_key", default=False)


class Listener:
    """Starts viser's server on `port`, or on any free port if that is taken.

    Args:
        key: The secret in the operator's address.
        on_visit: Is called, on viser's thread, when a browser fetches the page or connects.

    Attributes:
        server: The ViserServer.

    Raises:
        Pose2RoboError: If other sites could connect, as they might with another version of viser.
    """

    def __init__(self, port: int, key: str, on_visit: Callable[[], None]) -> None:
        self._operator_path = (OPERATOR_PATH + key).encode()
        self._on_visit = on_visit
        self._busy_until = 0.0
        try:
            socket.create_server((HOST, port)).close()
        except OSError:
            port = 0  # viser's own search for a port hangs when it finds none
        # viser has no hook for requests, so wrap the function with which it starts to listen.
        module: Any = websockets.asyncio.server
        serve = module.serve
        module.serve = partial(self._guarded, serve)
        try:
            self.server: Any = viser.ViserServer(HOST, port, verbose=False)
        finally:
            module.serve = serve
        self.server.request_share_url = _never_share
        if not _refuses_other_sites(self.server.get_port()):
            self.server.stop()
            raise Pose2RoboError(
                f"viser {viser.__version__} would let other web sites connect to the page, so it "
                'is not served; install another version, as with `pip install "viser==1.1.*"`'
            )

    @property
    def is_page_loading(self) -> bool:
        """Whether a browser has asked for the page, and may not have all of it yet."""
        return time.monotonic() < self._busy_until

    def _guarded(
        self, serve: Any, handler: Any, *address: Any, process_request: Any = None, **options: Any
    ) -> Any:
        def check_request(connection: Any, request: Any) -> Any:
            host = request.headers.get("Host", "")
            if not all(is_own_page(origin, host) for origin in request.headers.get_all("Origin")):
                return connection.respond(HTTPStatus.FORBIDDEN, "Other sites may not connect.\n")
            path = request.path.partition("?")[0]
            if path == "/" or path.startswith(OPERATOR_PATH):
                self._expect_a_page_for(_LOADING_SECONDS)
                request = replace(request, path="/")
            return process_request and process_request(connection, request)

        async def handle(connection: Any) -> None:
            # The page connects to the address that it was loaded from.
            _has_key.set(
                secrets.compare_digest(
                    connection.request.path.encode(errors="replace"), self._operator_path
                )
            )
            self._expect_a_page_for(_CATCH_UP_SECONDS)
            await handler(connection)

        return serve(handle, *address, process_request=check_request, **options)

    def _expect_a_page_for(self, seconds: float) -> None:
        self._busy_until = time.monotonic() + seconds
        self._on_visit()


def is_operator() -> bool:
    """In an `async` callback of viser's, return whether its browser has the operator's address."""
    return _has_key.get()


def is_own_page(origin: str, host: str) -> bool:
    """Return whether a request with these Origin and Host headers comes from our own page.

    A browser lets any site open a WebSocket to loopback, and only names that site in Origin.
    The port is compared with Host's and not with ours, since `ssh -L` may change it. The name must
    be loopback's, since a site can point its own name at 127.0.0.1.
    """
    name, _, port = host.rpartition(":")
    if not port.isdecimal():
        name = host
    return name in _LOOPBACK_NAMES and origin == f"http://{host}"


def _refuses_other_sites(port: int) -> bool:
    """Ask our own server for a WebSocket, as another site's page would."""
    headers = {"Origin": "null", "Upgrade": "websocket", "Connection": "Upgrade"}
    with closing(HTTPConnection(HOST, port)) as connection:
        connection.request("GET", "/", headers=headers)
        return connection.getresponse().status == HTTPStatus.FORBIDDEN


def _never_share(*_arguments: object, **_options: object) -> None:
    """Refuse viser's tunnel to the internet, which a page may ask for."""
