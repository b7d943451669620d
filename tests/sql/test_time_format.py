import re
from datetime import datetime

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dq_spark.sql.dialects.duckdb import DuckDb
from dq_spark.sql.fragment import Sql
from dq_spark.sql.time_format import parse_format, read_time

FORMATS = {
    "YYYYMMDD": "%Y%m%d",
    "yyyy-mm-dd": "%Y-%m-%d",
    "DD.MM.YYYY HH:MM:SS": "%d.%m.%Y %H:%M:%S",
    "yyyy-MM-dd'T'HH:mm": "%Y-%m-%dT%H:%M",
    "dd-MMM-yy": "%d-%b-%y",
    "MMMM d, yyyy h:mm a": "%B %d, %Y %I:%M %p",
    "YYYY/MM": "%Y/%m",
}


@given(st.sampled_from(list(FORMATS)), st.datetimes(datetime(2000, 1, 1), datetime(2068, 1, 1)))
def test_text_reads_as_strptime_reads_it(format, moment):
    text = moment.strftime(FORMATS[format])
    seconds = read_time(DuckDb(), Sql("text"), parse_format(format)).seconds
    expected = (datetime.strptime(text, FORMATS[format]) - datetime(1970, 1, 1)).total_seconds()
    assert duckdb.execute(f"select {seconds} from (select ? as text)", [text]).fetchall()[0][0] == expected


@given(st.text("YyMmDdHhsSaXT'-/ :{}\\(é", max_size=14))
def test_any_format_is_read_or_refused_in_words(text):
    try:
        format = parse_format(text)
    except ValueError as error:
        assert "format" in str(error)
    else:
        assert re.compile(format.regex).groups == len(format.fields)
        assert read_time(DuckDb(), Sql("text"), format).seconds.text


@pytest.mark.parametrize("format", ["MM-DD", "YYYY-DD", "%Y-%m-%d", "YYYY-MM-DD-DD", "YYYY-QQ"])
def test_a_format_that_names_no_one_day_is_refused(format):
    with pytest.raises(ValueError, match="format"):
        parse_format(format)
