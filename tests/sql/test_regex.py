import re

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dq_spark.errors import RuleError
from dq_spark.sql import regex
from dq_spark.sql.dialects.duckdb import DuckDb
from dq_spark.sql.fragment import Sql

ATOMS = ["a", "É", r"\d", r"\W", ".", "[a-c]", r"[^\dé]", r"\.", "(a|B)", r"[\]-]", r"\s"]
PIECES = st.tuples(st.sampled_from(ATOMS), st.sampled_from(["", "*", "+?", "{1,2}"])).map("".join)


@given(st.lists(PIECES, min_size=1, max_size=4), st.booleans(), st.text("aAbé É1.\n]-", max_size=5))
def test_a_translated_expression_means_what_pythons_does(pieces, ignore_case, text):
    body = "".join(pieces)
    python = body.replace(r"\W", "(?a:\\W)")
    expected = bool(re.search(rf"^{python}\Z", text, re.IGNORECASE if ignore_case else 0))
    condition = DuckDb().matches(Sql("?"), f"^{body}$", ignore_case)
    assert duckdb.execute(f"select {condition}", [text]).fetchall()[0][0] == expected


@given(
    st.lists(st.sampled_from([r"[\s\S]*", r"[\s\S]+?", r"[\s\S]", "a", ".*", r"\[", "|"]), min_size=1, max_size=5),
    st.text("ab[\n", max_size=5),
)
def test_javas_quicker_spelling_of_any_text_matches_the_same(pieces, text):
    typed, spelt = "".join(pieces), regex.for_java("".join(pieces), False)
    assert r"[\s\S]*" not in spelt
    assert re.findall(spelt, text) == re.findall(typed, text)


def test_a_set_within_a_set_is_left_as_it_is():
    assert regex.for_java(r"[[a][\s\S]*]", False) == r"[[a][\s\S]*]"


@pytest.mark.parametrize("expression", ["(?=a)", r"(a)\1", r"\p{Lu}", "a++", "[a-z&&[^b]]", "a(?i)b"])
def test_what_an_engine_lacks_is_refused(expression):
    with pytest.raises(RuleError, match="DuckDB cannot match"):
        DuckDb().regex(expression)
