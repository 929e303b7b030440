"""Throwaway RabbitMQ and Virtuoso servers, which share nothing with those of the machine."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from .besom import until
from .servers import free_port, program


def _listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


class _Service:
    """Its programs run in one folder, each in a process group of its own."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="besom-test-"))
        self._processes = []

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def _serve(self, command, is_ready, environment=None):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        try:
            until(lambda: process.poll() is not None or is_ready(), seconds=120)
            assert process.poll() is None, self.log
        except BaseException:
            self.remove()
            raise

    def remove(self):
        for process in reversed(self._processes):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class RabbitMQServer(_Service):
    """It has its own node name, cookie and epmd. `settings` are Erlang terms for `rabbit`."""

    def __init__(self, *settings):
        # Debian's wrapper in /usr/sbin would switch to the machine's own account and folders.
        server, epmd = program("rabbitmq-server", "/usr/lib/rabbitmq/bin"), program("epmd")
        super().__init__()
        port, epmd_port = free_port(), free_port()
        self.url = f"amqp://guest:guest@127.0.0.1:{port}//"
        (self.folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = 127.0.0.1:{port}\n")
        (self.folder / "advanced.config").write_text(f"[{{rabbit, [{', '.join(settings)}]}}].\n")
        files = {
            "CONF_ENV_FILE": "rabbitmq-env.conf",
            "CONFIG_FILE": "rabbitmq.conf",
            "ADVANCED_CONFIG_FILE": "advanced.config",
            "ENABLED_PLUGINS_FILE": "enabled_plugins",
            "MNESIA_BASE": "data",
            "LOG_BASE": "logs",
        }
        environment = {
            **{f"RABBITMQ_{name}": str(self.folder / file) for name, file in files.items()},
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(epmd_port),
            "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_NODENAME": f"besom-test-{port}@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_LOGS": "-",
        }
        self._serve([epmd], lambda: _listens(epmd_port), environment)
        self._serve([server], lambda: _listens(port), environment)


class VirtuosoServer(_Service):
    """Its SPARQL endpoint takes updates from anyone."""

    def __init__(self):
        server, client = program("virtuoso-t"), program("isql-vt")
        super().__init__()
        sql_address, http_address = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        self.endpoint = f"http://{http_address}/sparql"
        (self.folder / "virtuoso.ini").write_text(
            "[Database]\nDatabaseFile = virtuoso.db\n"
            f"[Parameters]\nServerPort = {sql_address}\nDisableUnixSocket = 1\n"
            f"[HTTPServer]\nServerPort = {http_address}\nServerThreads = 4\n"
        )
        self._serve([server, "+foreground"], lambda: "Server online at" in self.log)
        grant = 'exec=GRANT SPARQL_UPDATE TO "SPARQL"'
        subprocess.run([client, sql_address, "dba", "dba", grant], check=True, capture_output=True)
