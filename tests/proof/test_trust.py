"""Which servers a run probes, by what they say of themselves. Nothing connects."""

import pytest

from dq_spark.errors import RuleError, SourceError
from dq_spark.sql.dialects import dialects
from dq_spark.sql.proof.proving import Proof

BUILT = "on x86_64-pc-linux-gnu, compiled by gcc (GCC) 12.2.0, 64-bit"
GENUINE = [
    ("postgres", f"PostgreSQL 16.4 {BUILT}"),
    ("postgres", f"PostgreSQL 15.8 (Debian 15.8-1.pgdg120+1) {BUILT}"),
    ("postgres", "PostgreSQL 14.5, compiled by Visual C++ build 1914, 64-bit"),
    ("mariadb", "10.11.6-MariaDB-0+deb12u1-log Debian 12"),
    ("mariadb", "10.6.16-11-MariaDB-enterprise MariaDB Enterprise Server"),
    ("mysql", "8.4.2 MySQL Community Server - GPL"),
    ("mysql", "8.0.39-0ubuntu0.22.04.1 (Ubuntu)"),
    ("mysql", "9.7.0 Source distribution"),
]
OTHERS = [
    ("postgres", "PostgreSQL 8.0.2 on i686-pc-linux-gnu, compiled by GCC gcc (GCC) 3.4.2, Redshift 1.0.77467"),
    ("postgres", "CockroachDB CCL v24.1.0 (x86_64-pc-linux-gnu, built 2024/05/15 21:28:29, go1.22.2)"),
    ("postgres", f"PostgreSQL 11.2-YB-2.20.1.0-b0 {BUILT}"),
    ("postgres", f"PostgreSQL 12.12 (Greenplum Database 7.0.0 build dev) {BUILT}"),
    ("postgres", "PostgreSQL 12.3, compiled by Visual C++ build 1914, 64-bit, QuestDB"),
    ("postgres", "PostgreSQL 16"),
    ("postgres", None),
    ("mariadb", "8.4.2 MySQL Community Server - GPL"),
    ("mysql", "10.11.6-MariaDB Source distribution"),
    ("mysql", "8.0.11-TiDB-v7.5.0 TiDB Server (Apache License 2.0) Community Edition, MySQL 8.0 compatible"),
    ("mysql", "8.0.30-Vitess MySQL Community Server - GPL"),
    ("mysql", "8.0.32 SingleStoreDB source distribution (compatible; MySQL Enterprise & MySQL Commercial)"),
]


@pytest.mark.parametrize(("name", "version"), GENUINE + OTHERS)
def test_a_tested_driver_does_not_vouch_for_another_database(name, version):
    assert Proof(dialects()[name]()).is_genuine(lambda query: [(version,)]) == ((name, version) in GENUINE)


def test_a_server_that_tells_no_version_is_probed_and_one_that_was_not_reached_is_asked_again():
    errors = [SourceError("connection refused"), RuleError("no such function")]

    def fetch(query):
        raise errors.pop(0)

    proof = Proof(dialects()["postgres"]())
    with pytest.raises(SourceError):
        proof.is_genuine(fetch)
    assert [proof.is_genuine(fetch) for _ in range(2)] == [False, False]
