"""A TCP proxy on loopback that can lose the answer to a COMMIT."""

import select
import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, port):
        self._listener, self._port = socket.create_server(("127.0.0.1", 0)), port
        self.port, self.armed = self._listener.getsockname()[1], False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._relay, args=[self._listener.accept()[0]], daemon=True
                ).start()

    def _relay(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._port)) as server,
        ):
            for side in (client, server):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                (server if source is client else client).sendall(data)
                if self.armed and source is client and b"*/ COMMIT" in data:
                    self.armed = False
                    server.recv(1 << 16)
                    return

    def close(self):
        self._listener.close()
