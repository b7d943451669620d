"""One Spark session for the tests that need one. The JVM, the session and the databases are in three time zones."""

import contextlib
import os
import time
from pathlib import Path

import pyspark
import pytest
from hypothesis import settings

from dq_spark.engines.versions import at_least
from dq_spark.session.quick_start import QUICK_COMPILER
from dq_spark.session.starting import get_session
from dq_spark.sql.dialects import dialects
from scripts import servers
from tests import connect, databases
from tests.alerts.receiver import receiver  # noqa: F401 - a fixture

SERVERS = Path(__file__).parents[1] / ".venv-servers"
"""Where scripts/test-servers installs."""
SLOW_DATABASES = ("mysql", "trino")
"""The parts of scripts/test-servers that run the tests of every database. The others have tests of their own."""

# Shrinking a failure that needs Spark takes minutes.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, phases=["explicit", "generate"])
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="Run through a Spark Connect server, as serverless does.")
    parser.addoption("--only", help="Run the tests of this part of scripts/test-servers, and no others.")


def _only_database(config):
    return [name for name in SLOW_DATABASES if name == config.getoption("--only")]


def _is_selected(item):
    if _only_database(item.config) and {"database", "engine"} & set(item.fixturenames):
        return True
    part = item.get_closest_marker("part")
    return item.config.getoption("--only") in (part.args if part else [None])


def pytest_generate_tests(metafunc):
    usual = ["postgres", "mariadb", "duckdb_file"]
    for fixture, names in (("database", usual), ("engine", ["spark", *usual])):
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, _only_database(metafunc.config) or names, indirect=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--connect"):
        items[:] = [item for item in items if not item.get_closest_marker("classic")]
    if not at_least(pyspark.__version__, 4):
        items[:] = [item for item in items if not item.get_closest_marker("variants")]
    items[:] = filter(_is_selected, items)


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    os.environ["TZ"] = "America/Los_Angeles"
    time.tzset()
    os.environ["JAVA_TOOL_OPTIONS"] = " ".join(QUICK_COMPILER)  # for servers and spark-submit too
    drivers = [
        dialects()[name].artifact for name in _only_database(request.config) or ["postgres", "mariadb", "duckdb"]
    ]
    folder = tmp_path_factory.mktemp("spark")  # its warehouse goes under the working directory
    with contextlib.ExitStack() as stack:
        if request.config.getoption("--connect"):
            session = stack.enter_context(connect.serverless_session(folder, drivers))
        else:
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(folder)
                session = get_session(drivers)
        session.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
        session.conf.set("spark.sql.shuffle.partitions", "2")
        yield session


@pytest.fixture(params=["ansi", "lenient"])
def either_mode(request, spark):
    """The session, with ANSI mode on and then off."""
    before = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", str(request.param == "ansi").lower())
    yield spark
    spark.conf.set("spark.sql.ansi.enabled", before)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with servers.postgres("log_statement=all") as server:
        yield databases.Postgres(server, tmp_path_factory.mktemp("postgres"))


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    with servers.mariadb() as server:
        yield databases.MariaDb(server, tmp_path_factory.mktemp("mariadb"))


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with servers.mysql(SERVERS / "mysql") as server:
        yield databases.MySql(server, tmp_path_factory.mktemp("mysql"))


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    with servers.trino(SERVERS / "trino") as server:
        yield databases.Trino(server, tmp_path_factory.mktemp("trino"))


@pytest.fixture
def duckdb_file(tmp_path):
    return databases.DuckDb(tmp_path)


@pytest.fixture
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def engine(request):
    """Where a test's table lives: `engine.load(parquet)` gives a job's `source`."""
    return databases.Files() if request.param == "spark" else request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def data_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")
