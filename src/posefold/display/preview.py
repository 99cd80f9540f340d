"""The live overlay, on a page that only this machine can open, and only with the token in its address."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Self

import cv2
from jinja2 import Environment, PackageLoader

from posefold.formats.results import Line
from posefold.geometry import Array
from posefold.geometry.sampling import reduced

_LOOPBACK = "127.0.0.1"
_LONGEST_SIDE = 1600  # of a picture on a page
PAGE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; img-src blob: data:; connect-src 'self'; script-src 'unsafe-inline'; "
        "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def page_text(name: str) -> str:
    """Give one of the package's pages, with the style and the scripts that it includes."""
    return Environment(loader=PackageLoader("posefold", ".")).get_template(name).render()


def as_jpeg(image: Array) -> bytes:
    """Encode RGB for a page, at no more than the size that a screen shows."""
    image = reduced(image, _LONGEST_SIDE)
    return bytes(cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 90])[1])


class Preview(ThreadingHTTPServer):
    """A frame is drawn only when a page asks for it, and in that page's thread, so tracking never waits."""

    def __init__(self) -> None:
        super().__init__((_LOOPBACK, 0), _Handler)
        self.token = secrets.token_urlsafe(24)  # every user of the machine can reach the port
        self.latest: tuple[Line, Callable[[], bytes]] | None = None

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_port}/{self.token}/"

    def __enter__(self) -> Self:
        Thread(target=partial(self.serve_forever, poll_interval=0.1), name="preview", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def show(self, line: Line, draw: Callable[[], Array]) -> None:
        self.latest = line, cache(lambda: as_jpeg(draw()))


class _Handler(BaseHTTPRequestHandler):
    server: Preview
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab was closed
            super().handle()

    def do_GET(self) -> None:
        latest = self.server.latest
        token, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        # Another site can point its own name at the loopback address, and would then see the camera.
        own_name = self.headers.get("Host", "").rsplit(":", 1)[0] in (_LOOPBACK, "localhost")
        if not (own_name and slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif not name:
            self._send("text/html; charset=utf-8", page_text("display/preview.html").encode())
        elif name == "line.json":
            self._send("application/json", json.dumps(latest and latest[0]).encode())
        elif name == "frame.jpg" and latest:
            self._send("image/jpeg", latest[1]())
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line on the terminal."""

    def _send(self, kind: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        for name, value in PAGE_HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
