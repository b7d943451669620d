"""The Spark session for a caller who brings none."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

from dq_spark.engines.versions import at_least, is_connect
from dq_spark.errors import DqError
from dq_spark.session.jars import INSTALL_LOCAL, delta_artifacts, jars, java, spark_jars
from dq_spark.session.quick_start import QUICK_COMPILER, class_archive

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Item = TypeVar("Item")
Result = TypeVar("Result")

_OUR_NAME = "dq_spark (local)"
_EVERYWHERE = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.ui.showConsoleProgress": "false",
}


def on_databricks() -> bool:
    return "DATABRICKS_RUNTIME_VERSION" in os.environ


def is_local(spark: SparkSession) -> bool:
    master = None if is_connect(spark) or on_databricks() else spark.conf.get("spark.master", "")
    return bool(master and master.startswith("local") and not master.startswith("local-cluster"))


def in_thread(spark: SparkSession, work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """Carry the caller's job group and tags into another thread, so that cancelling reaches our queries."""
    import pyspark

    if is_connect(spark) or at_least(pyspark.__version__, 4):
        return cast(Callable[[Item], Result], pyspark.inheritable_thread_target(spark)(work))
    return pyspark.inheritable_thread_target(work)


def require_pyspark() -> None:
    if find_spec("pyspark") is None:
        raise DqError(f"pyspark is not installed. {INSTALL_LOCAL}")


def get_session(
    artifacts: Sequence[str] = (), catalog: bool = False, small: bool = False, typical: bool = False
) -> SparkSession:
    """The active session, or a new one. A local one gets Delta, and the drivers in `artifacts`.

    With `catalog` its tables outlast the process. A `small` one will read little data. A `typical` one checks and
    stores, so the classes that it loads are worth keeping for later ones.
    """
    require_pyspark()
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    with suppress(PySparkRuntimeError):
        active = SparkSession.active()
        if artifacts and is_local(active) and active.conf.get("spark.app.name") == _OUR_NAME:
            _load(active._jvm, jars(artifacts))  # an earlier job started it, and needed other drivers
        return active
    if on_databricks() or "SPARK_REMOTE" in os.environ or "SPARK_CONNECT_MODE_ENABLED" in os.environ:
        return SparkSession.builder.getOrCreate()
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return _submitted(artifacts, catalog)
    return _local(artifacts, catalog, small, typical)


def _laptop_settings() -> dict[str, str]:
    tasks = str(2 * (os.cpu_count() or 2))
    return {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": tasks,
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": tasks,  # or VACUUM runs 10,000 tasks
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.inMemoryColumnarStorage.compressed": "false",  # which costs more than parsing a CSV file
        # On local files it keeps ever more memory outside the heap, until a read waits five minutes and fails.
        "spark.hadoop.parquet.hadoop.vectored.io.enabled": "false",
    }


def _load(jvm: Any, files: Sequence[Path]) -> None:
    for jar in files:
        jvm.java.lang.Thread.currentThread().getContextClassLoader().addURL(jvm.java.io.File(str(jar)).toURI().toURL())


def _build(settings: dict[str, str], catalog: bool) -> SparkSession:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.config(map=dict(settings))
    return (builder.enableHiveSupport() if catalog else builder).getOrCreate()


def _local(artifacts: Sequence[str], catalog: bool, small: bool, typical: bool) -> SparkSession:
    program, memory = java(), os.environ.get("DQ_SPARK_MEMORY", "4g")
    own = filter(None, os.environ.get("DQ_SPARK_JARS", "").split(os.pathsep))
    class_path = [*jars([*delta_artifacts(), *artifacts]), *map(Path, own)]
    quiet = Path(__file__).with_name("log4j2.properties").as_uri()
    options = [f"-Dlog4j2.configurationFile={quiet}", "-XX:+UseParallelGC", *QUICK_COMPILER * small]
    options += class_archive(program, memory, [*class_path, spark_jars()], typical)
    settings = _EVERYWHERE | _laptop_settings()
    settings |= {
        "spark.master": "local[*]",
        "spark.app.name": _OUR_NAME,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": memory,
        "spark.driver.extraClassPath": os.pathsep.join(map(str, class_path)),
        "spark.driver.extraJavaOptions": shlex.join(options),
    }
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with tempfile.TemporaryFile() as log:
        try:
            with _output_to(log):
                _start_java(settings)
                return _build(settings, catalog)
        except Exception as error:
            log.seek(0)
            said = log.read().decode(errors="replace").strip()[-600:] or str(error)[:600]
            raise DqError(f"Spark could not start. It needs Java 17 or 21. It said: {said}") from None


def _start_java(settings: dict[str, str]) -> None:
    """In a process group of its own, so that it outlives a signal to ours, and can end our queries in databases.

    It still exits when this process does.
    """
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway

    if SparkContext._gateway is None:
        given = SparkConf(loadDefaults=False).setAll(list(settings.items()))
        gateway = launch_gateway(given, {"start_new_session": True})  # type: ignore[no-untyped-call]
        SparkContext._ensure_initialized(gateway=gateway)


@contextmanager
def _output_to(log: IO[bytes]) -> Iterator[None]:
    """The JVM keeps the output that it was started with, so its chatter never reaches the terminal."""
    sys.stdout.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        for descriptor in saved:
            os.dup2(log.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def _submitted(artifacts: Sequence[str], catalog: bool) -> SparkSession:
    """Under spark-submit the JVM is running already, and what it was given wins."""
    from pyspark import SparkConf

    from dq_spark.engines.failures import explained
    from dq_spark.session.submission import submitting_jvm

    jvm = submitting_jvm()
    given = SparkConf()
    local = given.get("spark.master", "local").partition("[")[0] == "local"
    settings = _EVERYWHERE.copy()
    if local:
        settings |= _laptop_settings() | dict.fromkeys(("spark.driver.host", "spark.driver.bindAddress"), "127.0.0.1")
    settings = {key: value for key, value in settings.items() if not given.contains(key)}
    if (extensions := given.get("spark.sql.extensions")) and "Delta" not in extensions:
        settings["spark.sql.extensions"] = f"{extensions},{_EVERYWHERE['spark.sql.extensions']}"
    if not given.contains("spark.log.level"):  # Spark logs failed queries with their values, which may be masked
        utilities = getattr(getattr(jvm.org.apache.spark.util, "Utils$"), "MODULE$")
        utilities.initializeLogIfNecessary(False, True)  # or its first message would set the level anew
        utilities.setLogLevel(jvm.org.apache.logging.log4j.Level.OFF)
    loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()
    has_delta = loader.getResource("io/delta/sql/DeltaSparkSessionExtension.class") is not None
    if not has_delta and find_spec("delta") is None:
        raise DqError("Delta is not on Spark's class path. Give spark-submit its package; docs/clusters.md says which")
    given_jars = given.get("spark.jars", "")
    drivers = [artifact for artifact in artifacts if local and artifact.split(":")[1] not in given_jars]
    if missing := jars([*(() if has_delta else delta_artifacts()), *drivers]):
        _load(jvm, missing)
        settings["spark.jars"] = ",".join(filter(None, [given_jars, *(jar.as_uri() for jar in missing)]))
    # In cluster mode PySpark warns of each JAR of --packages, with the whole of sys.path: thousands of lines.
    warnings.filterwarnings("ignore", r"Failed to add file \[.*\.jar\]")
    with explained(DqError, "Spark could not start: "):
        return _build(settings, catalog and not given.contains("spark.sql.catalogImplementation"))
