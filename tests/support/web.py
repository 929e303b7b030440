"""A real HTTP server on loopback, which a test can make fail, stall or redirect."""

import json
import threading
import time
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Web:
    """`script` has what to do with the next requests: a status, (status, headers), or seconds to stall."""

    def __init__(self, forward_to=None, demanding=None, tls=None):
        """With `forward_to`, it is a gate before another server, for requests with that Authorization."""
        self.script, self.requests, self.accepted = [], [], []
        self.error_body = b"nope"
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                content = self.rfile.read(int(self.headers["Content-Length"]))
                if forward_to:
                    return self.forward(content)
                body = json.loads(content, parse_float=Decimal)
                web.requests.append((time.monotonic(), self.path, self.headers, body))
                step = web.script.pop(0) if web.script else 200
                if isinstance(step, float):
                    time.sleep(step)
                    return
                status, headers = step if isinstance(step, tuple) else (step, {})
                if status == 200:
                    web.accepted.append(body)
                answer = web.error_body if status >= 400 else b"fine"
                self.send_response(status)
                for pair in (*headers.items(), ("Content-Length", str(len(answer)))):
                    self.send_header(*pair)
                self.end_headers()
                self.wfile.write(answer)

            def forward(self, content):
                if self.headers["Authorization"] != demanding:
                    return self.send_error(401)
                headers = {name: self.headers[name] for name in ("Content-Type", "Accept")}
                answer = httpx.post(forward_to + self.path, content=content, headers=headers)
                self.send_response(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/sync"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
