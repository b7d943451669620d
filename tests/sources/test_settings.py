"""No setting of the caller's session changes what a source holds."""

import random
from datetime import date, datetime, timezone

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import dq_spark
from dq_spark.errors import SourceError
from tests.running import session_settings
from tests.sources.opened import read, write_parquet

SKIPPING = {"spark.sql.files.ignoreCorruptFiles": "true", "spark.sql.files.ignoreMissingFiles": "true"}
UNUSUAL = SKIPPING | {
    "spark.sql.caseSensitive": "true",
    "spark.sql.parquet.mergeSchema": "true",
    "spark.sql.parquet.binaryAsString": "true",
    "spark.sql.parquet.inferTimestampNTZ.enabled": "false",
    "spark.sql.parquet.int96TimestampConversion": "true",
    "spark.sql.parquet.datetimeRebaseModeInRead": "LEGACY",
    "spark.sql.parquet.enableVectorizedReader": "false",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    "spark.sql.sources.default": "json",
    "spark.sql.variable.substitute": "false",
}


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_files_hold_the_same_under_any_settings(spark, tmp_path, seed):
    moment = datetime(2024, 1, 1, tzinfo=timezone.utc)
    write_parquet(tmp_path / "day=2024-01-01/n=10/0.parquet", Old=[date(1000, 1, 1)], at=[moment], s=["é"])
    write_parquet(tmp_path / "day=2024-01-01/n=9/0.parquet", Old=[date(1, 1, 1)], at=[moment])
    settings = dict(random.Random(seed).sample(sorted(UNUSUAL.items()), 6)) if seed else UNUSUAL
    with session_settings(spark, settings):
        before = spark.sql("set").collect()
        rows = read(spark, "n, day, string(Old), unix_seconds(at), s", path=str(tmp_path))
        assert spark.sql("set").collect() == before
    day, seconds = date(2024, 1, 1), moment.timestamp()
    assert rows == [(10, day, "1000-01-01", seconds, "é"), (9, day, "0001-01-01", seconds, None)]


@pytest.mark.parametrize(
    ("setting", "value"),
    [("binaryAsString", b"x"), ("inferTimestampNTZ.enabled", datetime(2024, 1, 1))],
)
def test_a_setting_that_would_retype_a_column_is_refused(spark, tmp_path, setting, value):
    write_parquet(tmp_path / "t.parquet", v=[value])
    key = f"spark.sql.parquet.{setting}"
    with session_settings(spark, {key: UNUSUAL[key]}), pytest.raises(SourceError, match=f'conf.set\\("{key}"'):
        read(spark, path=str(tmp_path))


@pytest.mark.smoke
@pytest.mark.parametrize("name", ["parquet", "json.gz", "csv.gz"])
def test_a_truncated_file_is_an_error_though_the_session_would_skip_it(spark, tmp_path, name):
    format, _, packed = name.partition(".")
    writer = spark.range(0, 4000, 1, 2).selectExpr("id", "md5(string(id)) text").write.format(format)
    writer.options(header="true", compression="gzip" if packed else "none").save(str(tmp_path / "t"))
    for checksum in tmp_path.glob("t/.*.crc"):
        checksum.unlink()
    file = max(tmp_path.glob("t/part-*"))
    file.write_bytes(file.read_bytes()[:20000])
    job = {"name": "t", "source": {"path": tmp_path / "t"}, "rules": [{"not_null": "id"}]}
    with session_settings(spark, SKIPPING):
        assert dq_spark.run(job, spark, store=False).status == "error"


@pytest.mark.parametrize("key", SKIPPING)
def test_skipping_is_refused_where_no_option_overrules_it(spark, tmp_path, key):
    write_deltalake(tmp_path, pa.table({"id": [1]}))
    job = {"name": "t", "source": {"path": tmp_path}, "rules": [{"not_null": "id"}]}
    with session_settings(spark, {key: "true"}):
        frames = (None, spark.read.format("delta").load(str(tmp_path)), spark.range(1))
        table, of_files, of_none = (dq_spark.run(job, spark, df, store=False).runs[0] for df in frames)
    assert (table.status, of_files.status, of_none.status) == ("error", "error", "passed")
    assert key in table.message


@pytest.mark.parametrize("type", ["TIMESTAMP_LTZ", "TIMESTAMP_NTZ"])
def test_a_partitions_time_is_in_utc_whatever_the_sessions_zone(spark, tmp_path, type):
    write_parquet(tmp_path / "at=1970-01-01 01%3A00%3A00/0.parquet", n=[1])
    with session_settings(spark, {"spark.sql.timestampType": type}):
        assert read(spark, "unix_seconds(at)", path=str(tmp_path)) == [(3600,)]


def test_a_name_that_the_session_takes_for_a_pattern_is_refused(spark, tmp_path):
    write_parquet(tmp_path / "t.parquet", **{"a.b": [None], "axb": [1]})
    with session_settings(spark, {"spark.sql.parser.quotedRegexColumnNames": "true"}):
        assert read(spark, query="select 1 plain_name") == [(1,)]
        with pytest.raises(SourceError, match=r'quotedRegexColumnNames.*"a\.b"'):
            read(spark, path=str(tmp_path))
