"""Running real programs, with nothing of the checkout or of the tests' own Spark in their environment."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
# spark-submit says these before it starts Python.
_OF_THE_LAUNCHER = re.compile(
    "Picked up JAVA_TOOL_OPTIONS|WARNING: Using incubator|Using Spark's default log4j|.* WARN NativeCodeLoader"
)


def environment(**more):
    kept = {name: value for name, value in os.environ.items() if not re.match("(PY)?SPARK_|PYTHONPATH", name)}
    quick = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
    ours = {"JAVA_TOOL_OPTIONS": quick, "SPARK_LOCAL_IP": "127.0.0.1", "UV_TLS_CA_STORE": "system"}
    return kept | ours | {name: str(value) for name, value in more.items()}


def run(*command, cwd, status=0, **variables):
    done = subprocess.run(command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=900)
    assert done.returncode == status, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done


def messages(errors):
    return [line for line in errors.splitlines() if not _OF_THE_LAUNCHER.match(line)]
