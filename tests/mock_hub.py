"""A local HTTP server that stands in for the Hugging Face hub."""

import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from figureground.models import download


class MockHub(ThreadingHTTPServer):
    """Serves ``content`` at every path, or 404 while it is empty, and records ``requests``.

    Each request first consumes one item of ``delays`` (seconds) and of ``error_statuses``.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.content, self.requests, self.delays, self.error_statuses = b"", [], [], []


class _RequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path, dict(self.headers)))
        if hub.delays:
            time.sleep(hub.delays.pop(0))
        status = 200 if hub.content else 404
        self.send_response(hub.error_statuses.pop(0) if hub.error_statuses else status)
        self.send_header("ETag", f'"{download.SHA256}"')
        self.send_header("X-Repo-Commit", download.REVISION)
        self.send_header("Content-Length", str(len(hub.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass
