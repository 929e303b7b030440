"""A TCP proxy on loopback that records what clients send, and can cut an answer short."""

import select
import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, db):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._port = db.server.port
        self._cut_after = None
        self._bytes_to_pass = 0
        self.url = db.url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        if db.engine == "mariadb":
            self.url += "?ssl_disabled=true"
        self.sent = bytearray()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_next_answer(self, words, bytes_to_pass):
        """Drop the connection so many bytes into the answer to the next statement with the words."""
        self._cut_after = words
        self._bytes_to_pass = bytes_to_pass

    def lead_to(self, server):
        """Send new connections to another server, as a tunnel or a DNS record may."""
        self._port = server.port

    def lose_next_commit(self):
        """Let the server take the next COMMIT, and then drop that connection without its answer."""
        self.cut_next_answer(b"*/ COMMIT", 0)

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
                if source is client:
                    self.sent += data
                (server if source is client else client).sendall(data)
                if self._cut_after and source is client and self._cut_after in data:
                    self._cut_after = None
                    client.sendall(server.recv(1 << 16)[: self._bytes_to_pass])
                    return

    def close(self):
        self._listener.close()
