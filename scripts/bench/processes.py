"""Whole processes, from a cold start."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from dq_spark.engines.jars import cache_folder, delta_artifacts, jars
from scripts.bench.timing import median, row
from scripts.datasets import nyc_table

BARE = """
import sys
from pyspark.sql import SparkSession
spark = (SparkSession.builder.master("local[*]").config("spark.driver.extraClassPath", sys.argv[1])
    .config("spark.ui.enabled", "false").config("spark.databricks.delta.snapshotPartitions", "1")
    .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
    .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog").getOrCreate())
count = spark.read.option("header", "true").csv("planes.csv").count()
spark.range(count, count + 1).write.format("delta").mode("append").save("bare")
"""
JOB = """
name: planes
source: {path: planes.csv}
rules: [{unique: tailnum}, {not_null: seats}, {less_than: seats, value: 400}]
"""


def cold_starts():
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        nyc_table("planes", folder)
        Path(folder, "job.yaml").write_text(JOB)
        Path(folder, "bad.yaml").write_text(JOB.replace("value", "valeu"))
        submit = [tools / "spark-submit", Path("jobs/run_dq.py").absolute()]
        commands = {
            "a bare script": ([sys.executable, "-c", BARE, os.pathsep.join(map(str, jars(delta_artifacts())))], 0),
            "dq-spark run": ([tools / "dq-spark", "run", "job.yaml"], 1),
            "spark-submit": ([*submit, "run", "job.yaml"], 1),
            "Python": ([sys.executable, "-c", "import dq_spark; dq_spark.run('job.yaml')"], 0),
            "dq-spark validate": ([tools / "dq-spark", "validate", "job.yaml"], 0),
            "dq-spark show": ([tools / "dq-spark", "show", "job.yaml"], 0),
            "dq-spark report": ([tools / "dq-spark", "report", "job.yaml"], 0),
            "dq-spark --help": ([tools / "dq-spark", "--help"], 0),
            "a bad job file": ([tools / "dq-spark", "run", "bad.yaml"], 2),
        }
        cache = Path(folder, "cache")
        shutil.copytree(cache_folder() / "jars", cache / "jars")
        environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "DQ_SPARK_CACHE": str(cache)}

        def start(command, status):
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
            assert done.returncode == status, done.stderr

        start(*commands["a bare script"])  # its table is there from then on
        for title in ("the first run, which makes the tables", "the second, which saves Java's classes"):
            row(title, f"{median(partial(start, *commands['dq-spark run']), 1):.2f} s")
        time.sleep(30)  # until they are saved
        for index, (title, command) in enumerate(commands.items()):
            row(title, f"{median(partial(start, *command), 1 if 1 < index < 7 else 3):.2f} s")
