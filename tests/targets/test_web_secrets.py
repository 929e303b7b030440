"""The values in a web URL's query are secrets, and are sent as they were written."""

import json
import logging

import pytest
import sqlalchemy as sa

from besom.core.archive.rowfile import Writer
from besom.core.model.definitions.address import Address
from besom.core.model.errors import BesomError, Forbidden
from besom.core.store import tables
from besom.core.store.store import put_setting
from besom.core.tasks.package import files
from besom.core.workspace import Workspace
from support.app import opened
from support.besom import Besom, cleaner, route

SECRET = "Zq7-hunter2"
QUERY = f"sig={SECRET}&tag=a&tag=b&flag&q=x+y"
SHOWN = "sig=***&tag=***&tag=***&***&q=***"


@pytest.fixture
def web(new_web):
    return new_web()


@pytest.fixture
def prices(new_db):
    return new_db("sqlite").run(
        "CREATE TABLE price (id int PRIMARY KEY); INSERT INTO price VALUES (1), (2)"
    )


@pytest.fixture
def point_at(besom, prices):
    return lambda url: besom.define(
        prices, route(guard="none"), targets=[{"name": "shop", "url": url}]
    )


def sent_query(besom, web):
    shop = next(state for state in besom.workspace.targets.all() if state.definition.name == "shop")
    besom.workspace.targets.test(shop.definition, password_of="shop")
    return web.requests[-1][1].partition("?")[2]


def files_with_secret(besom):
    paths = (path for path in besom.path.rglob("*") if path.is_file())
    return [path.name for path in paths if SECRET.encode() in path.read_bytes()]


def test_no_value_is_shown_or_stored_and_a_dump_applies_again(
    besom, point_at, web, tmp_path, caplog
):
    caplog.set_level(logging.INFO)
    point_at(f"{web.url}?{QUERY}").succeed()
    assert web.requests[0][1] == f"/sync?{QUERY}"

    definitions, file = besom.workspace.definitions, tmp_path / "d.yaml"
    dump = definitions.dump()
    assert SHOWN in dump
    file.write_text(dump)
    assert definitions.apply(definitions.read_file(file)) == []
    assert sent_query(besom, web) == QUERY

    file.write_text(dump.replace("sig=***", f"sig={SECRET}2"))
    (change,) = definitions.apply(definitions.read_file(file))
    assert "query values: (new)" in str(change)
    assert sent_query(besom, web) == QUERY.replace(SECRET, f"{SECRET}2")

    shown = [dump, change, besom.json("dump"), besom.json("audit"), caplog.text]
    shown += [state.definition.url for state in besom.workspace.targets.all()]
    assert SECRET not in str(shown)
    assert files_with_secret(besom) == []


def test_an_error_that_quotes_the_request_is_blanked(besom, point_at, web):
    web.script = [404, 404]
    web.error_body = f"{'x' * 270} Cannot POST /sync?{QUERY}".encode()
    run = point_at(f"{web.url}?{QUERY}").run()
    with pytest.raises(BesomError) as refusal:
        sent_query(besom, web)
    for message in (run.errors[0].message, str(refusal.value)):
        assert "Cannot POST /sync?***" in message and "Zq7" not in message
    assert SECRET not in run.model_dump_json() and files_with_secret(besom) == []


def test_a_sparql_error_does_not_quote_the_update_url(besom, new_web):
    web = new_web(forward_to="unused", demanding="nobody has this")
    url = f"sparql+{web.url}?code={SECRET}"
    run = besom.define(url, cleaner("http://x/g"), update_url=f"{web.url}?auth={SECRET}").run()
    assert "401" in run.errors[0].message
    assert SECRET not in run.model_dump_json() + besom.workspace.definitions.dump()
    assert files_with_secret(besom) == []


def test_stored_values_follow_their_names_but_never_go_to_another_server(
    besom, point_at, web, new_web
):
    point_at(f"{web.url}?{QUERY}")
    point_at(f"{web.url}/v2?tag=c&token=t&tag=***&sig=***")
    assert sent_query(besom, web) == f"tag=c&token=t&tag=b&sig={SECRET}"

    other = new_web()
    assert "not stored here" in point_at(f"{other.url}?sig=***").run().errors[0].message
    assert other.requests == []


def test_the_ledger_outlasts_a_dump_but_not_another_value(besom, point_at, web):
    assert point_at(f"{web.url}?tenant=a").succeed().total("written") == 2
    assert point_at(f"{web.url}?tenant=***").succeed().total("written") == 0
    assert point_at(f"{web.url}?tenant=b").succeed().total("written") == 2


def test_the_location_in_ledgers_is_the_one_that_the_first_release_wrote():
    address = Address.parse("https://u@H/a?flag&q=x+y&r=%2f&&password=p")
    assert (address.location, address.password) == ("https://h/a?flag=&q=x%2By&r=/", "p")


def test_a_guest_cannot_try_out_values(besom, point_at, web, tmp_path):
    dump = point_at(f"{web.url}?sig={SECRET}").workspace.definitions.dump()
    file, guest = tmp_path / "d.yaml", besom.guest("ann", "editing")
    file.write_text(dump)
    assert guest.definitions.apply(besom.workspace.definitions.read_file(file)) == []
    file.write_text(dump.replace("***", SECRET))
    with pytest.raises(Forbidden, match="values in a web URL"):
        guest.definitions.apply(besom.workspace.definitions.read_file(file))


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.delenv("BESOM_STORE_URL", raising=False)
    other = Besom(tmp_path / "elsewhere")
    yield other
    other.workspace.close()


def import_task(besom, file, password=None):
    service = besom.workspace.task_exports
    export = service.read(str(file), password)
    _, notes = service.import_task(export, "imported", "s", activate=True)
    assert SECRET not in str([notes, [target.url for target in export.targets]])
    return " ".join(notes)


@pytest.mark.file_store
@pytest.mark.parametrize("password", [None, "file password"])
def test_only_an_encrypted_task_carries_the_values(
    besom, elsewhere, point_at, web, tmp_path, password
):
    service, file = point_at(f"{web.url}?{QUERY}").workspace.task_exports, tmp_path / "t.besom"
    export, notes = service.prepare_export("p/t", True, encrypted=bool(password))
    service.write(export, str(file), password)
    assert "Its target shop is shop here" in import_task(besom, file, password)
    import_notes = import_task(elsewhere, file, password)
    if password:
        assert sent_query(elsewhere, web) == QUERY
    else:
        assert "are left out" in notes[0] and "write the values" in import_notes
        assert "not stored here" in elsewhere.run("imported").errors[0].message
    assert files_with_secret(elsewhere) == []


def test_a_task_that_the_first_release_exported_keeps_its_values(besom, prices, web, tmp_path):
    targets = [{"name": "db", "url": prices.url}, {"name": "shop", "url": f"{web.url}?k={SECRET}"}]
    content = {"task": route(), "exported_at": "2026-01-01T00:00:00Z", "targets": targets}
    with (tmp_path / "t.besom").open("wb") as stream:
        writer = Writer(stream, None)
        writer.write_part(files.heading("task", content))
        writer.end()
    import_task(besom, tmp_path / "t.besom")
    assert (sent_query(besom, web), files_with_secret(besom)) == (f"k={SECRET}", [])


@pytest.mark.parametrize(
    "store",
    [
        pytest.param("sqlite", marks=pytest.mark.file_store),
        pytest.param("postgresql", marks=pytest.mark.store),
    ],
)
def test_what_the_first_release_stored_in_clear_is_sealed_and_still_works(
    besom, point_at, web, store
):
    point_at(f"{web.url}/earlier")
    url = f"{web.url}?key={SECRET}&flag="
    run = point_at(url).succeed()
    snapshots, runs = tables.snapshots, tables.runs
    with besom.workspace.targets._directory.store.writing() as connection:
        plain = snapshots.update().values(body=sa.literal({"name": "shop", "url": url}, sa.JSON))
        assert connection.execute(plain.where(snapshots.c.subject == "shop")).rowcount == 2
        log = connection.scalar(sa.select(runs.c.log)) | {"warnings": [f"It failed at {url}."]}
        connection.execute(runs.update().values(log=sa.literal(log, sa.JSON)))
        put_setting(connection, "sealing", None)
    assert store == "postgresql" or files_with_secret(besom)

    besom.workspace.close()
    besom.workspace = Workspace(besom.path)
    assert files_with_secret(besom) == []
    with besom.workspace.targets._directory.store.reading() as connection:
        assert SECRET not in json.dumps(connection.scalars(sa.select(snapshots.c.body)).all())
    assert besom.get(run).warnings == (f"It failed at {web.url}?key=***&***.",)
    assert sent_query(besom, web) == f"key={SECRET}&flag="
    assert besom.succeed().total("written") == 0


async def test_the_app_hides_the_values_and_its_form_keeps_them(besom, point_at, web):
    async with opened(point_at(f"{web.url}?sig={SECRET}"), (120, 40)) as user:
        await user.press("t", "down")
        await user.sees("?sig=***")
        await user.press("e", "down")
        await user.sees("Target shop", "stands for a stored value")
        assert SECRET not in user.text
        await user.press("end", "ampersand", "n", "equals_sign", "1", "ctrl+s")
        await user.sees("Details", "***&n=***")
    assert sent_query(besom, web) == f"sig={SECRET}&n=1"
