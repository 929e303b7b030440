"""Retries that meet the first try, and certificates from an internal authority."""

import ssl
import subprocess

import pytest

from besom.core.targets import http
from support.besom import route


@pytest.fixture
def send_to(besom, new_db, monkeypatch):
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 0.001)
    db = new_db("sqlite").run(
        "CREATE TABLE price (id int PRIMARY KEY); INSERT INTO price VALUES (1)"
    )

    def run(url):
        shop = {"name": "shop", "url": url, "request_timeout": "1 second"}
        return besom.define(db, route(), targets=[shop]).run()

    return run


@pytest.mark.parametrize(
    ("script", "status", "requests"),
    [([1.2, *[409] * 6], "success", 8), ([409], "error", 1), ([504, *[409] * 20], "error", 10)],
)
def test_a_conflict_is_waited_out_only_where_an_earlier_try_may_still_run(
    send_to, new_web, script, status, requests
):
    web = new_web()
    web.script = list(script)
    assert (send_to(web.url).status, len(web.requests)) == (status, requests)
    assert len({headers["Idempotency-Key"] for _, _, headers, _ in web.requests}) == 1


def test_the_system_s_authorities_are_trusted(send_to, new_web, tmp_path, monkeypatch):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=internal -days 1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    web = new_web(tls=tls)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert "CERTIFICATE_VERIFY_FAILED" in send_to(web.url).errors[0].message

    # A test may not add to the machine's store, so the call that loads that store is redirected.
    monkeypatch.setattr(
        ssl.SSLContext,
        "set_default_verify_paths",
        lambda context: context.load_verify_locations(certificate),
    )
    assert send_to(web.url).total("written") == 1
