"""What names, values and SQL written in a job mean for one source on one engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from dq_spark.errors import DqError, RuleError, did_you_mean
from dq_spark.scope.names import ScopeNames
from dq_spark.scope.rows import ROWS, Rows
from dq_spark.sql.columns import Columns, Kind, Table, Value
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.doubted import refuse_doubted
from dq_spark.sql.file_names import file_edits
from dq_spark.sql.fragment import Sql, sql
from dq_spark.sql.lineage import Lineage, trace
from dq_spark.sql.nesting import paths_in
from dq_spark.sql.translation import translate
from dq_spark.sql.user_query import Name, Reference, UserQuery
from dq_spark.sql.user_text import prepare, refuse_quoted_columns
from dq_spark.sql.variables import DATE_VARIABLES, fill, in_utc, in_utc_where_compared

WHOLE_TABLE = ("dq__table",)
"""What `@table` has become in a prepared query."""


class NeedsSlice(Exception):
    """What was asked differs from slice to slice, so it must be asked again for each."""


@dataclass(frozen=True)
class Context:
    dialect: Dialect
    written_in: Dialect
    columns: Columns
    scope_names: ScopeNames
    table_names: tuple[str, ...]
    open_table: Callable[[str], Table]
    variables: Mapping[str, str]
    source: Sql
    """The source's relation, with no slice, filter or limit."""
    scope_rows: Callable[[int], Sql] | None = None
    """A query for the scoped rows so many bins back. None when the context spans several slices."""
    alias: Sql = field(default=Sql("dq__j"))
    """Unique to the rule, for tables that it joins."""
    refresh: Callable[[Sql], None] | None = None
    """Is given each table that SQL names and the job does not, so that it is read as it is now."""

    def column(self, name: str) -> Value:
        return self.columns.find(name)

    def by_element(self) -> Context:
        """The context in which a path with [] stands for one element's value."""
        return replace(self, columns=Columns(self.columns.table, self.columns, by_element=True))

    def narrowed(self, where: Sql) -> Context:
        """The context in which a query on the scope sees only the rows where this holds."""
        whole = self.scope_rows
        return replace(self, scope_rows=lambda back: Rows(whole(back)).where(where).query) if whole else self

    def constant(self, text: str, compared_with: Value | None = None) -> str:
        text = in_utc(text) if compared_with and compared_with.kind is Kind.INSTANT else text
        return fill(text, {name: self.variables[name] for name in DATE_VARIABLES if name in self.variables})

    def table(self, name: str) -> Table:
        if known := self._table_name((name.casefold(),)):
            return self.open_table(known)
        raise RuleError(f'"{name}" is not under tables. {did_you_mean(name, self.table_names)}')

    def query(self, text: str) -> UserQuery:
        instants = [column.name for column in self.columns if column.kind is Kind.INSTANT] if "${rd" in text else []
        prepared = prepare(in_utc_where_compared(text, instants), self.written_in, self.variables)
        refuse_quoted_columns(prepared, self.written_in, self.columns)
        query = UserQuery(prepared, self.written_in)
        if self.refresh:
            unlisted = (each for each in query.references if not each.has_version and self._is_unlisted(each))
            for name in (*(Sql(query.text[each.start : each.end]) for each in unlisted), *query.quoted_tables):
                self.refresh(name)
        for reference in query.references:
            if reference.has_version and self._columns_of(reference) is not None:
                raise RuleError(
                    f"{_as_typed(reference)} is read at one version for the whole run. For another, add it to tables "
                    "under a name of its own, with options: {versionAsOf: ...}"
                )
        names = (self._table_name(reference.name) for reference in query.references)
        in_reach = [*self.columns, *(column for name in names if name for column in self.open_table(name).columns)]
        if query.tree:
            refuse_doubted(query.tree, in_reach)
        query = UserQuery(translate(prepared, self.written_in, self.dialect, in_reach), self.dialect)
        return query.edited(file_edits(query, self.columns)) if query.is_spark else query

    def condition(self, text: str) -> Sql:
        """A condition on the rows that are called ROWS. They may have columns of ours, which it must not see."""
        query, names = self.query(text), {name for name in self.scope_names.qualifiers if not self.columns.get(name)}
        if query.is_spark:
            query = query.edited(query.spelling_out(names, [column.sql for column in self.columns]))
        if self.scope_rows is None and (query.has_windows or query.sees_whole_row(names, self.columns)):
            raise NeedsSlice
        return sql("({})", query.written(self.relation, query.requalified(names, ROWS)))

    def refuse_two_spellings(self, query: UserQuery) -> None:
        """Who writes both `@dataset` and the table's name expects one of them to be the whole table."""
        spellings = {r.name: _as_typed(r) for r in query.references if self.is_scope(r) and not r.bins_back}
        if len(spellings) > 1:
            raise RuleError(
                f"{' and '.join(sorted(spellings.values()))} are the same rows: those in the job's scope. "
                "For the whole table, write @table. If you mean the scope each time, spell it one way"
            )

    def is_scope(self, reference: Reference) -> bool:
        named = not self._table_name(reference.name) and reference.name in self.scope_names
        return named or reference.name == ("dq__dataset",) or reference.bins_back > 0

    def relation(self, reference: Reference) -> Sql | None:
        if name := self._table_name(reference.name):
            return self.open_table(name).relation
        if not self.is_scope(reference):
            return self.source if reference.name == WHOLE_TABLE else None
        if self.scope_rows is None:
            raise NeedsSlice
        return sql("({})", self.scope_rows(reference.bins_back))

    def columns_in(self, query: UserQuery) -> tuple[Value, ...]:
        """The source's columns that the SQL reads."""
        if query.reads_all_columns:
            return tuple(self.columns)
        return tuple(dict.fromkeys(found for word in query.words if (found := self.columns.get(word))))

    def lineage(self, text: str) -> Lineage:
        """Which columns a query or a condition can see, and where its outputs come from."""
        try:
            return trace(self.query(text), self.columns, self.scope_names.qualifiers, self._columns_of)
        except DqError:  # which the rule reports
            return Lineage(suspects=frozenset(path for column in self.columns for path in paths_in(column)))

    def _columns_of(self, reference: Reference) -> Columns | None:
        """None for a table that the job does not name."""
        if name := self._table_name(reference.name):
            return self.open_table(name).columns
        return None if self._is_unlisted(reference) else self.columns

    def _is_unlisted(self, reference: Reference) -> bool:
        return not (self._table_name(reference.name) or reference.name == WHOLE_TABLE or self.is_scope(reference))

    def _table_name(self, name: Name) -> str | None:
        return next((known for known in self.table_names if known.casefold() == ".".join(name)), None)


def _as_typed(reference: Reference) -> str:
    return ".".join(reference.name).replace("dq__", "@")
