"""A team behind forced commands, through a real sshd."""

import json
import os
import shlex
import subprocess

import pytest

from support.besom import COMMAND, cleaner, purge, until
from support.servers import SshServer
from support.terminal import Terminal

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture(scope="module")
def sshd(start_server):
    return start_server(SshServer)


@pytest.fixture
def ssh(besom, sshd, tmp_path):
    """ann may only read, and bob may do all."""
    lines, options = [], []
    if url := os.environ.get(
        "BESOM_STORE_URL"
    ):  # sshd passes on no environment, so a wrapper sets it.
        wrapper = tmp_path / "wrapper"
        wrapper.write_text(
            f'#!/bin/sh\nBESOM_STORE_URL={shlex.quote(url)} exec {shlex.quote(COMMAND)} "$@"\n'
        )
        wrapper.chmod(0o700)
        options = ["--command", wrapper]
    for name, permission in (("ann", "execution_read"), ("bob", "administration")):
        besom.json("user", "grant", name, permission)
        lines.append(besom.json("user", "key", name, sshd.new_key(name), *options)["line"])
    sshd.authorized.write_text("\n".join(lines))
    return lambda name, command, content=b"": subprocess.run(
        [*sshd.client(name), command], input=content, capture_output=True
    )


def test_a_reader_sees_a_notice_and_cannot_decide_it(besom, jobs, sshd, ssh):
    db = jobs(40)
    besom.define(db, purge(guard={})).run()
    assert "sample" not in json.loads(ssh("ann", "besom notices 1 --json").stdout)
    refused = ssh("ann", "decide 1 release --yes")
    assert refused.returncode == 2 and b"needs the permission execution_full" in refused.stderr
    with Terminal(sshd.client("ann", "-t"), besom.environment) as terminal:
        terminal.expect("Action required")
        assert "decide" not in terminal.text.lower()
        terminal.send("d")
        terminal.expect("It needs execution_full")
        besom.json("user", "revoke", "ann")
        assert terminal.read(4) and terminal.process.wait(10) == 2
    assert db.counts("job") == [40]
    assert ssh("bob", "decide 1 release --yes --reason 'it is fine'").returncode == 0
    assert (db.counts("job"), besom.json("audit")[0]["person"]) == ([20], "bob")


def test_nobody_becomes_another_or_leaves_their_folder(besom, shop, ssh, tmp_path):
    besom.package(shop)
    assert ssh("ann", "--as bob user list").returncode == ssh("ann", "--as=bob").returncode == 2
    for command in (
        f"--workspace {tmp_path}/other runs",
        f"runs --workspace={tmp_path}/other",
        f"runs; touch {tmp_path}/other",
        f"export k -o {tmp_path}/other",
        "exchange get ../../key",
        "exchange put ../ann/x",
        "apply /etc/passwd",
        "serve --once",
        "worker",
        "demo --no-ui",
        "store move",
        "--install-completion",
        "runs 'open",
        "sh",
    ):
        done = ssh("bob", command)
        assert (done.returncode, done.stdout) == (2, b"") and b"Traceback" not in done.stderr, (
            command
        )
    assert not (tmp_path / "other").exists() and not (besom.path / "exchange" / "ann").exists()


def test_files_come_and_go_through_the_exchange_folder(besom, shop, new_db, ssh):
    to = new_db("sqlite")
    besom.package(shop, {"to": to})
    fetched = ssh("bob", "export k -o -").stdout
    assert (
        ssh("bob", "exchange put k.besom", fetched).returncode == 0
        and ssh("bob", "exchange get k.besom").stdout == fetched
    )
    assert (
        ssh("bob", "import k.besom --target to --yes").returncode == 0
        and to.contents() == shop.contents()
    )


def test_a_run_survives_the_connection_being_cut(besom, shop, sshd, ssh):
    shop.slow_deletes("orders", 0.8)
    besom.define(shop, cleaner("line", "orders"))
    with Terminal([*sshd.client("bob", "-t"), "run p --yes"], besom.environment) as terminal:
        terminal.expect("Emptying orders")
    assert besom.workspace.history.get(1).status == "running"
    until(lambda: besom.workspace.history.get(1).status == "success")
    assert shop.counts("orders") == [0]
