import inspect
import os
import re

import pytest
from hypothesis import HealthCheck, settings

from support.besom import Besom
from support.databases import Db
from support.proxy import Proxy
from support.servers import MariaDBServer, MissingProgram, PostgreSQLServer
from support.web import Web

ENGINES = ("sqlite", "postgresql", "mariadb")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "engines(*names): the engines that the db fixture gives; default all"
    )
    config.addinivalue_line("markers", "store: the store is in PostgreSQL")
    config.addinivalue_line("markers", "file_store: it needs store.db, or opens a second workspace")
    for name in (
        "BESOM_WORKSPACE",
        "BESOM_STORE_URL",
        "BESOM_BROKER_URL",
        "BESOM_FILE_PASSWORD",
        "SSH_ORIGINAL_COMMAND",
        "NO_COLOR",
    ):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def empty_home(tmp_path_factory, monkeypatch):
    """Keep the developer's own ~/.my.cnf and ~/.pgpass away from the tests' servers."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


def pytest_addoption(parser):
    parser.addoption(
        "--engine", choices=ENGINES[1:], help="Run only the tests that use this server."
    )


def pytest_collection_modifyitems(config, items):
    engine = config.getoption("--engine")
    if engine:
        uses = {item: _uses_engine(item, engine) for item in items}
        config.hook.pytest_deselected(items=[item for item in items if not uses[item]])
        items[:] = [item for item in items if uses[item]]


def _uses_engine(item, engine):
    """A test gets a server by a parameter, a fixture, the mark `store`, or by its name in code."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if engine in item.fixturenames or any(isinstance(p, str) and p == engine for p in parameters):
        return True
    if engine == "postgresql" and item.get_closest_marker("store"):
        return True
    fixtures = [definitions[-1].func for definitions in item._fixtureinfo.name2fixturedefs.values()]
    in_module = [function for function in fixtures if inspect.getmodule(function) is item.module]
    source = "".join(map(inspect.getsource, [item.function, *in_module]))
    return bool(re.search(rf'(new_db|Db)\(\s*"{engine}"', source))


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("engines")
        metafunc.parametrize("engine", marker.args if marker else ENGINES)


@pytest.fixture(scope="session")
def start_server():
    """In CI a missing program is a failure, and elsewhere a skip."""
    started = []

    def start(kind, *options):
        try:
            started.append(kind(*options))
        except MissingProgram as missing:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(missing))
        return started[-1]

    yield start
    for server in started:
        server.remove()


@pytest.fixture(scope="session")
def postgresql(start_server):
    return start_server(PostgreSQLServer)


@pytest.fixture(scope="session")
def mariadb(start_server):
    return start_server(MariaDBServer)


@pytest.fixture
def new_db(request, tmp_path):
    made = []

    def make(engine, name=None):
        server = None if engine == "sqlite" else request.getfixturevalue(engine)
        made.append(Db(engine, server, tmp_path, name))
        return made[-1]

    yield make
    for db in reversed(made):
        db.drop()


@pytest.fixture
def db(new_db, engine):
    return new_db(engine)


@pytest.fixture
def shop(new_db):
    """In SQLite: lines point to orders, and orders to customers."""
    return new_db("sqlite").run(
        """CREATE TABLE customer (id int PRIMARY KEY); INSERT INTO customer VALUES (1), (2);
        CREATE TABLE orders (id int PRIMARY KEY, customer_id int NOT NULL REFERENCES customer);
        INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2);
        CREATE TABLE line (id int PRIMARY KEY, order_id int NOT NULL REFERENCES orders);
        INSERT INTO line VALUES (1, 1), (2, 1), (3, 2), (4, 3);"""
    )


@pytest.fixture
def jobs(db):
    """Jobs 1 to `count`, of which the odd ones are done. Each has two steps, and each step two lines of log."""

    def make(count=6):
        return db.run(
            f"""CREATE TABLE job (id int PRIMARY KEY, status varchar(10));
            CREATE TABLE step (id int PRIMARY KEY, job_id int NOT NULL, FOREIGN KEY (job_id) REFERENCES job (id));
            CREATE TABLE log (id int PRIMARY KEY, step_id int, FOREIGN KEY (step_id) REFERENCES step (id) ON DELETE CASCADE);
            CREATE INDEX step_job ON step (job_id); CREATE INDEX log_step ON log (step_id);
            INSERT INTO job SELECT n, CASE WHEN n % 2 = 1 THEN 'done' ELSE 'running' END FROM {db.numbers(count)};
            INSERT INTO step SELECT 2 * id, id FROM job; INSERT INTO step SELECT 2 * id + 1, id FROM job;
            INSERT INTO log SELECT 2 * id, id FROM step; INSERT INTO log SELECT 2 * id + 1, id FROM step;"""
        )

    return make


@pytest.fixture
def new_proxy():
    made = []

    def make(db):
        made.append(Proxy(db))
        return made[-1]

    yield make
    for proxy in made:
        proxy.close()


@pytest.fixture
def new_web():
    made = []
    yield lambda **options: made.append(Web(**options)) or made[-1]
    for web in made:
        web.close()


@pytest.fixture
def besom(request, tmp_path, monkeypatch):
    """With BESOM_TEST_STORE=postgresql, or under the mark `store`, its store is in PostgreSQL."""
    marked = request.node.get_closest_marker
    if marked("store") or (
        os.environ.get("BESOM_TEST_STORE") == "postgresql" and not marked("file_store")
    ):
        monkeypatch.setenv("BESOM_STORE_URL", request.getfixturevalue("new_db")("postgresql").url)
    opened = Besom(tmp_path / "workspace")
    yield opened
    opened.workspace.close()
