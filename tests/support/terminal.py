"""A real pseudo-terminal, with its screen emulated."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pyte


class Terminal:
    def __init__(self, command, environment, columns=80, lines=24):
        self.screen = pyte.Screen(columns, lines)
        self._stream = pyte.ByteStream(self.screen)
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={
                key: value for key, value in environment.items() if key not in ("COLUMNS", "LINES")
            },
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        if self.master is not None:
            os.close(self.master)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def read(self, seconds):
        """All that is written in that time."""
        output, deadline = b"", time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and select.select(
            [self.master], [], [], left
        )[0]:
            try:
                output += os.read(self.master, 65536)
            except OSError:
                break
        self._stream.feed(output)
        return output

    def expect(self, words, seconds=30, pace=0.03):
        deadline = time.monotonic() + seconds
        while words not in self.text:
            assert time.monotonic() < deadline, f"no {words!r} on:\n{self.text}"
            self.read(pace)

    def send(self, keys):
        os.write(self.master, keys if isinstance(keys, bytes) else keys.encode())

    def find(self, words):
        """Column and line, from 1."""
        return next(
            (line.index(words) + 1, y)
            for y, line in enumerate(self.screen.display, 1)
            if words in line
        )

    def hang_up(self):
        os.close(self.master)
        self.master = None
        self.process.wait(10)
