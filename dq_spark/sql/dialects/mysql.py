"""MySQL.

Needs 8.0.17 or later, for its binary collation that heeds trailing spaces and for casts to DOUBLE.
A regular expression that runs past the server's `regexp_time_limit` is that rule's error. So is `md5` from
9.6 on, unless the server has the component `classic_hashing`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import timedelta

from dq_spark.sql.dialects.mariadb import MariaDb
from dq_spark.sql.fragment import Sql, sql
from dq_spark.sql.regex_parts import with_sets


class MySql(MariaDb):
    name = "mysql"
    label = "MySQL"
    url_prefixes = ("jdbc:mysql:",)
    driver = "com.mysql.cj.jdbc.Driver"
    artifact = "com.mysql:mysql-connector-j:9.7.0"
    own_versions = (
        r"(8|9|\d\d)\.\d+\.\d+(-(log|commercial|google|azure|\d\S*))* "
        r"(MySQL (Community|Enterprise) Server.*|Source distribution|Homebrew|conda-forge|\((Debian|Ubuntu|Google)\))"
    )
    takes_url_properties = True
    group_mark = "$"
    EXACT = Sql("utf8mb4_0900_bin")
    READ_ONLY = "transaction_read_only=1"

    def url(self, given: str) -> str:
        return given

    def properties(self, read_only: bool, timeout: timedelta, given: Mapping[str, str]) -> dict[str, str]:
        found = super().properties(read_only, timeout, given)
        limit = f"max_execution_time={int(timeout.total_seconds() * 1000)}"
        # Without a cursor the driver ignores the fetch size, and holds the whole result.
        return found | {"sessionVariables": f"{limit},{found['sessionVariables']}", "useCursorFetch": "true"}

    def digest(self, text: Sql) -> Sql:
        return sql("SHA2({}, 224)", text)

    def respelt(self, java: str, ignore_case: bool = False) -> str:
        return with_sets(super().respelt(java, ignore_case), _icu_set)


def _icu_set(token: str) -> str:
    """ICU reads `[:` as the start of a named class, and `&` as an intersection."""
    return re.sub(r"(\\.)|[:&]", lambda found: found[1] or "\\" + found[0], token, flags=re.DOTALL)
