"""The forms of a PostgreSQL URL that people bring from libpq and SQLAlchemy."""

import pytest

from besom.core.model.definitions.address import Address
from besom.core.store.store import server_url
from support.besom import cleaner
from support.servers import free_port

pytestmark = pytest.mark.engines("postgresql")


@pytest.fixture
def filled(db):
    return db.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")


@pytest.fixture
def service(filled, tmp_path, monkeypatch):
    file = tmp_path / "pg_service.conf"
    file.write_text(
        f"[s]\nhost=127.0.0.1\nport={filled.server.port}\nuser=postgres\ndbname={filled.name}\n"
    )
    monkeypatch.setenv("PGSERVICEFILE", str(file))
    monkeypatch.delenv("PGHOST", raising=False)
    return "postgresql://?service=s"


@pytest.mark.parametrize(
    "form",
    [
        "postgresql+psycopg2://postgres@{up}/{name}",
        "postgresql+asyncpg://postgres@{up}/?dbname={name}",
        "postgresql://postgres@{down},{up}/{name}?target_session_attrs=read-write",
        "postgresql+psycopg://postgres@/{name}?host={down}&host={up}",
        "postgresql://?service=s",
    ],
)
def test_each_form_reaches_the_database(besom, filled, service, form):
    up, down = f"127.0.0.1:{filled.server.port}", f"127.0.0.1:{free_port()}"
    besom.define(form.format(up=up, down=down, name=filled.name), cleaner("t"))
    assert (besom.succeed().deleted, filled.counts("t")) == (2, [0])


def test_a_protection_holds_between_a_service_and_a_plain_url(besom, filled, service):
    for cleaned, protecting in [(service, filled.url), (filled.url, service)]:
        twin = {"name": "twin", "url": protecting, "protected": ["t"]}
        run = besom.define(cleaned, cleaner("t"), targets=[twin]).run()
        assert "protected" in run.errors[0].message
    assert filled.counts("t") == [2]


def test_pghost_does_not_redirect_a_service(besom, filled, service, monkeypatch):
    monkeypatch.setenv("PGHOST", "127.0.0.1")
    assert "PGHOST is set" in besom.define(service, cleaner("t")).run().errors[0].message


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("postgres://u@h/d", "postgresql://h:5432/d"),
        ("postgresql+psycopg2://u@h/d", "postgresql://h:5432/d"),
        ("postgresql://u@a,b/d", "postgresql://a,b:5432/d"),
        ("postgresql://u@a,b:6/d", "postgresql://a,b:6/d"),
        ("postgresql://u@[::1]:6/d", "postgresql://localhost:6/d"),
        ("postgresql://u@/d?host=fe80::1", "postgresql://fe80::1:5432/d"),
        ("postgresql://u@/d?host=fe80::1:2", "postgresql://fe80::1:2:5432/d"),
        ("postgresql:///d?service=s&dbname=e", "postgresql://s:5432/d"),
        ("postgresql://u@/d?host=a,b&port=5,6", "postgresql://a,b:5,6/d"),
        ("postgresql://u:p:1,x@a:5,b:6/d", "postgresql://a,b:5,6/d"),
        ("postgresql://u@[fe80::1]:5,b/d", "postgresql://fe80::1,b:5,/d"),
    ],
)
def test_the_location_that_archives_record_is_stable(url, location):
    address = Address.parse(url)
    assert address.location == Address.parse(str(address)).location == location


@pytest.mark.parametrize("url", ["u:hunter2@a:x,b:1/d", "u:1,hunter2/x@h/d", "u:1,hunter2?x@h/d"])
def test_a_list_that_cannot_be_read_is_refused_without_the_password(url):
    with pytest.raises(ValueError, match="cannot be read") as refusal:
        Address.parse(f"postgresql://{url}")
    assert "hunter2" not in str(refusal.value)


def test_the_store_s_url_may_name_a_library():
    assert server_url("postgresql+psycopg2://u@h/d").drivername == "postgresql+psycopg"
