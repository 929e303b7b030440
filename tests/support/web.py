"""A real HTTP server on loopback, which a test can make fail, stall or redirect."""

import json
import threading
import time
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Web:
    """`script` has what to do with the next requests: a status, (status, headers), or seconds to stall."""

    def __init__(self):
        self.script, self.requests, self.accepted = [], [], []
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])), parse_float=Decimal)
                web.requests.append((time.monotonic(), self.path, self.headers, body))
                step = web.script.pop(0) if web.script else 200
                if isinstance(step, float):
                    time.sleep(step)
                    return
                status, headers = step if isinstance(step, tuple) else (step, {})
                if status == 200:
                    web.accepted.append(body)
                self.send_response(status)
                for pair in (*headers.items(), ("Content-Length", "4")):
                    self.send_header(*pair)
                self.end_headers()
                self.wfile.write(b"nope" if status >= 400 else b"fine")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/sync"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
