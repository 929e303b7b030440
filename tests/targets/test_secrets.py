import stat

import pytest

from besom.core.model.errors import Refused
from besom.core.workspace import Workspace
from support.besom import cleaner

PASSWORD = "Tr0ub4dor-x"


@pytest.mark.engines("postgresql", "mariadb")
def test_no_password_is_in_any_output_or_file(besom, db, tmp_path):
    db.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)").failing_deletes(
        "t", f"said {PASSWORD}"
    )
    url = db.account(PASSWORD, ["ALL ON t" if db.engine == "postgresql" else f"ALL ON {db.name}.*"])
    (tmp_path / "d.yaml").write_text(f"targets: [{{name: db, url: '{url}'}}]")
    outputs = [besom.cli("apply", tmp_path / "d.yaml")]
    besom.define(
        url.replace(f":{PASSWORD}", ""), cleaner("t")
    )  # As after a dump: the stored password is kept.
    outputs += [
        besom.cli(*command.split()) for command in ("run p --yes", "log 1", "log 1 --json", "dump")
    ]
    assert "said ***" in outputs[1].stdout
    assert all(PASSWORD not in done.stdout + done.stderr for done in outputs)
    for path in [besom.path, *besom.path.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        f"targets: [{{name: a, url: 'postgresql://u:{PASSWORD}@h:port/d'}}]",
        f"targets: [{{name: a, url: 'postgresql://u:{PASSWORD}/x@h/d'}}]",
        f"targets: [{{name: a, url: 'postgresql://u:12/{PASSWORD}@h/d'}}]",
        f"targets: [{{name: a, url: 'oracle://u:{PASSWORD}@h/d'}}]",
        f"targets: [{{name: a, url: 'postgresql://u@h/d?sslpassword={PASSWORD}'}}]",
        f"targets: [{{url: 'postgresql://u:{PASSWORD}@h/d'}}]",
        f"targets: [{{name: a, url: 'postgresql://u:{PASSWORD}@h/d}}]",
        f"targets: [{{name: a, url: 'postgresql://u:{PASSWORD}@h/d', url: x}}]",
    ],
)
def test_a_wrong_definition_is_refused_without_its_password(besom, tmp_path, text):
    (tmp_path / "d.yaml").write_text(text)
    done = besom.cli("apply", tmp_path / "d.yaml")
    assert done.returncode == 2 and done.stderr and PASSWORD not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("u@h:5432/other", True),
        ("u@elsewhere/d", False),
        ("v@h/d", False),
        ("u@h:1/d", False),
        ("u@h/d?host=x", False),
    ],
)
def test_a_stored_password_is_dropped_when_host_or_user_changes(besom, url, kept):
    besom.define(f"postgresql://u:{PASSWORD}@h/d").define(f"postgresql://{url}")
    (state,) = besom.workspace.targets.all()
    assert (state.has_password, state.definition.password) == (kept, None)


@pytest.mark.engines("postgresql", "mariadb")
def test_a_password_from_the_environment(besom, db, monkeypatch):
    db.run("CREATE TABLE t (id int)")
    url = db.account(
        "pä ss:/@", ["ALL ON t" if db.engine == "postgresql" else f"ALL ON {db.name}.*"]
    )
    besom.define(url.replace(":pä ss:/@", ""), cleaner("t"), password_env="T_PASSWORD")
    assert "T_PASSWORD" in besom.run().errors[0].message
    monkeypatch.setenv("T_PASSWORD", "pä ss:/@")
    assert besom.run().errors == ()


def test_a_missing_or_foreign_key_is_never_replaced(besom):
    (besom.path / "key").unlink()
    with pytest.raises(Refused, match="missing"):
        Workspace(besom.path)
    (besom.path / "key").write_bytes(b"x" * 32)
    with pytest.raises(Refused, match="does not belong"):
        Workspace(besom.path)
