"""What a user's SQL reads and what shape it has.

The SQL is parsed only to find out. Its own text is what runs, with names replaced by their position.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dq_spark.sql.columns import NUMBERS, Columns, Kind
from dq_spark.sql.dialect import Dialect
from dq_spark.sql.fragment import TRUE, Sql, listed, sql
from dq_spark.sql.translation import parse
from dq_spark.sql.user_text import tokens_of

Name = tuple[str, ...]
Edit = tuple[int, int, str]

_ROW_BY_ROW = {"expressions", "from_", "where", "joins", "hint"}
_AGGREGATES = ("mean", "std", "every", "some", "any", "try_sum", "try_avg", "percentile", "percentile_approx")
"""Those of Spark that the parser does not know."""
_VOLATILE = re.compile(
    r"(?i)input_file_\w+|monotonically_increasing_id|spark_partition_id|rand(n|om|str)?|uniform|uuid|shuffle"
)
_BY_POSITION = (exp.Columns, exp.PositionalColumn, exp.Parameter, exp.Pivot)
_SPANS_ROWS = (exp.Any, exp.AggFunc, exp.Window, exp.UDTF, exp.Anonymous)


@dataclass(frozen=True)
class Reference:
    """A table name in the text, from `start` up to `end`."""

    name: Name
    start: int
    end: int
    aliased: bool
    last_part: str
    has_version: bool = False
    """It is followed by VERSION AS OF or the like."""

    @property
    def bins_back(self) -> int:
        match = re.fullmatch(r"dq__t([0-9]+)", self.name[0])
        return int(match[1]) if match else 0


class UserQuery:
    """A query or a condition, in the dialect of the engine that will run it."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self.dialect = dialect

    @cached_property
    def tree(self) -> exp.Expr | None:
        """None for SQL that only the engine can read."""
        if "|>" in self.text and any(token.token_type is TokenType.PIPE_GT for token in self.tokens):
            return None  # the parser turns pipe syntax into a tree that the text's positions do not follow
        tree = parse(self.text, self.dialect.parser)
        # Only the parser for Databricks knows Spark 4's paths into a variant, v:a.
        return parse(self.text, "databricks") if tree is None and self.is_spark else tree

    @property
    def is_spark(self) -> bool:
        return self.dialect.traits.is_spark_sql

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.text, self.dialect)

    @cached_property
    def references(self) -> list[Reference]:
        if self.tree is None:
            return list(self._references_by_token())
        found = []
        for table in self._real_tables(self.tree):
            parts = table.parts
            if parts and all(isinstance(part, exp.Identifier) and "start" in part.meta for part in parts):
                last, end = parts[-1].meta["start"], parts[-1].meta["end"] + 1
                name = tuple(part.name.casefold() for part in parts)
                has_version = bool(clauses(table) & {"version", "when"}) or self.text.startswith("@", end)
                start = parts[0].meta["start"]
                found.append(Reference(name, start, end, bool(table.alias), self.text[last:end], has_version))
        return found

    @property
    def quoted_tables(self) -> list[Sql]:
        """The names that are given as text, in `IDENTIFIER('name')`."""
        calls = (table.this for table in self.tree.find_all(exp.Table)) if self.tree else ()
        named = (call for call in calls if isinstance(call, exp.Anonymous) and call.name.casefold() == "identifier")
        return [Sql("".join(text.name for text in call.find_all(exp.Literal, bfs=False))) for call in named]

    def _real_tables(self, tree: exp.Expr) -> Iterator[exp.Table]:
        """The tables that are not the user's own CTEs, which hide others of the same name."""
        for table in tree.find_all(exp.Table):
            if table.db or table.name.casefold() not in _visible_ctes(table):
                yield table

    def _references_by_token(self) -> Iterator[Reference]:
        tokens = self.tokens
        for index, token in enumerate(tokens[1:], 1):
            if tokens[index - 1].token_type not in (TokenType.FROM, TokenType.JOIN) and not _is_marker(token):
                continue
            last = index
            while last + 2 < len(tokens) and tokens[last + 1].token_type is TokenType.DOT:
                last += 2
            following = tokens[last + 1].token_type if last + 1 < len(tokens) else None
            yield Reference(
                tuple(part.text.casefold() for part in tokens[index : last + 1 : 2]),
                token.start,
                tokens[last].end + 1,
                following in (TokenType.ALIAS, TokenType.VAR, TokenType.IDENTIFIER),
                self.text[tokens[last].start : tokens[last].end + 1],
            )

    @cached_property
    def words(self) -> list[str]:
        """Every name or dotted path that could be a column."""
        if self.tree is None:
            return [token.text for token in self.tokens if token.token_type is not TokenType.STRING]
        paths = ([part.name for part in column.parts] for column in self.tree.find_all(exp.Column, bfs=False))
        return [".".join(path[start:end]) for path in paths for start, end in _spans(len(path))]

    @cached_property
    def reads_all_columns(self) -> bool:
        """Whether it may read columns that it does not name."""
        tree = self.tree
        if tree is None or any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star)):
            return True
        renames = any(table.alias_column_names for table in tree.find_all(exp.Table) if table.name)
        return renames or any(join.method == "NATURAL" for join in tree.find_all(exp.Join)) or self._reads_indirectly

    @property
    def _reads_indirectly(self) -> bool:
        """Whether it reaches columns by position or by a computed name, or takes a table's name for its row."""
        tree = self.tree
        if tree is None or tree.find(*_BY_POSITION) or "identifier" in self._functions:
            return True
        tables = _table_aliases(tree)
        whole_rows = (c for c in tree.find_all(exp.Column) if not c.table and c.name.casefold() in tables)
        return not self.is_spark and any(whole_rows)

    def sees_whole_row(self, names: Collection[str], columns: Columns) -> bool:
        """Whether an expression takes all of a row of the table that has these names, and so any column added to it."""
        if self.tree is None or self._reads_indirectly:
            return True
        for node in self.tree.find_all(exp.Star, exp.Column):
            select = node.find_ancestor(exp.Select)
            if isinstance(node, exp.Star):
                is_own = select is None or select is self.tree or not select.args.get("from_")
                is_whole = is_own and not isinstance(node.parent, exp.Count | exp.Column)
            else:  # in PostgreSQL, o.to_json is a function of the row
                assert isinstance(node, exp.Column)
                is_unknown = node.is_star or not (self.is_spark or columns.get(node.name))
                is_whole = is_unknown and node.table.casefold() in names
            if is_whole and not (node.parent is self.tree and isinstance(self.tree, exp.Select)):
                return True
        return False

    def spelling_out(self, names: Collection[str], columns: Sequence[Sql]) -> list[Edit]:
        """Edits that list the columns in the place of a condition's `*` or `t.*`, as in `hash(*)`."""
        edits = []
        for star in self.own(exp.Star):
            whole = star.parent if isinstance(star.parent, exp.Column) else star
            qualifier = whole.parts[:-1] if isinstance(whole, exp.Column) else []
            is_row = not qualifier or qualifier[-1].name.casefold() in names
            if is_row and not clauses(star) and not isinstance(whole.parent, exp.Count) and "start" in star.meta:
                edits.append(((qualifier or [star])[0].meta["start"], star.meta["end"] + 1, listed(columns).text))
        return edits

    @cached_property
    def _functions(self) -> set[str]:
        return {name.text.lower() for name, after in pairwise(self.tokens) if after.token_type is TokenType.L_PAREN}

    @property
    def is_volatile(self) -> bool:
        """Whether it depends on chance, or on where a row is stored. Spark allows that in no aggregate."""
        return any(map(_VOLATILE.fullmatch, self._functions))

    def edited(self, edits: Iterable[Edit]) -> UserQuery:
        text = _edited(self.text, edits)
        return self if text == self.text else UserQuery(text, self.dialect)

    def own(self, *kinds: type[exp.Expr]) -> list[exp.Expr]:
        """The nodes of these kinds that are outside subqueries."""
        tree = self.tree
        nodes = tree.walk(prune=lambda node: node is not tree and isinstance(node, exp.Query)) if tree else ()
        return [node for node in nodes if isinstance(node, kinds)]

    @property
    def is_understood(self) -> bool:
        return self.tree is not None and not self.own(exp.Anonymous)

    @property
    def has_windows(self) -> bool:
        return bool(self.own(exp.Window))

    @cached_property
    def aggregates(self) -> list[exp.Expr]:
        return [node for node in self.own(exp.Expr) if is_aggregate(node) and not node.find_ancestor(exp.Window)]

    @property
    def only_counts(self) -> bool:
        return all(isinstance(node, exp.Count | exp.CountIf) for node in self.aggregates)

    @property
    def only_cheap_aggregates(self) -> bool:
        cheap = exp.Count | exp.CountIf | exp.Sum | exp.Avg | exp.Min | exp.Max
        return all(isinstance(node, cheap) for node in self.aggregates) and not self.own(exp.Distinct)

    def compared_with_number(self, columns: Columns) -> Sql | None:
        """In `sum(amount) >= 100`, the aggregate, if it is sure to be a number."""
        tree = self.tree
        if not isinstance(tree, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.EQ | exp.NEQ | exp.Between):
            return None
        side = tree.this
        read = [columns.get(column.name) if not column.table else None for column in side.find_all(exp.Column)]
        numeric = all(value and value.kind in NUMBERS for value in read) or isinstance(side, exp.Count)
        arithmetic = exp.AggFunc | exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Paren | exp.Distinct | exp.Star
        simple = all(
            isinstance(node, arithmetic | exp.Column | exp.Identifier) or node.is_number for node in side.walk()
        )
        sure = isinstance(side, exp.Count | exp.Sum | exp.Avg | exp.Min | exp.Max | exp.Binary) and side.find(
            exp.AggFunc
        )
        return Sql(side.sql(dialect=self.dialect.parser)) if numeric and simple and sure and all(read) else None

    def compares_whole_number(self, columns: Columns) -> bool:
        """Whether that aggregate is the sum, the least or the greatest of an integer column."""
        side = self.tree.this if self.tree else None
        is_plain = isinstance(side, exp.Sum | exp.Min | exp.Max) and isinstance(side.this, exp.Column)
        column = columns.get(side.this.name) if side and is_plain else None
        return column is not None and column.kind is Kind.INTEGER

    def written(self, relation: Callable[[Reference], Sql | None], edits: Iterable[Edit] = ()) -> Sql:
        """The text, with a relation in the place of each table that `relation` knows."""
        changes, replaced = list(edits), set()
        for reference in self.references:
            if found := relation(reference):
                alias = "" if reference.aliased else f" {reference.last_part}"
                changes.append((reference.start, reference.end, found.text + alias))
                replaced.add(reference.name)
        for column in self.tree.find_all(exp.Column) if self.tree else ():
            # sales.orders.amount: the relation is now called just orders.
            parts = column.parts
            if len(parts) > 2 and tuple(part.name.casefold() for part in parts[:-1]) in replaced:
                changes.append((parts[0].meta["start"], parts[-2].meta["start"], ""))
        return Sql(_edited(self.text, changes))

    def requalified(self, names: set[str], alias: Sql, start: int = 0) -> list[Edit]:
        """Edits that give `t.amount` the alias that the rows really have, unless a subquery has a `t` of its own."""
        edits = []
        for column in self.tree.find_all(exp.Column) if self.tree else ():
            first, inner = column.parts[0], column.find_ancestor(exp.Select)
            name = first.name.casefold()
            hidden = inner is not self.tree and name in _table_aliases(inner)
            if len(column.parts) > 1 and name in names and not hidden and first.meta.get("start", -1) >= start:
                edits.append((first.meta["start"], first.meta["end"] + 1, alias.text))
        return edits

    def row_by_row(self, is_scope: Callable[[Reference], bool], columns: Columns) -> Reference | None:
        """The scope's place in a query whose rows each come from one scoped row, or one group of them.

        Only such a query gives the same rows for many slices together as for each alone.
        """
        tree = self.tree
        scoped = [reference for reference in self.references if is_scope(reference)]
        if not isinstance(tree, exp.Select) or len(scoped) != 1 or scoped[0].bins_back:
            return None
        source = tree.args["from_"].this if tree.args.get("from_") else None
        if not isinstance(source, exp.Table) or source.parts[0].meta.get("start") != scoped[0].start:
            return None
        plain_source = clauses(source) <= {"this", "db", "catalog", "alias"} and not source.alias_column_names
        joins = tree.args.get("joins") or ()
        if not plain_source or any(join.side in ("RIGHT", "FULL") or join.method for join in joins):
            return None
        if self.is_volatile or self.sees_whole_row({source.alias_or_name.casefold()}, columns):
            return None
        if group := tree.args.get("group"):
            plain_keys = clauses(group) == {"expressions"} and all(isinstance(k, exp.Column) for k in group.expressions)
            allowed = plain_keys and clauses(tree) <= _ROW_BY_ROW | {"group", "having"}
            return scoped[0] if allowed and not self.has_windows else None
        outputs_span = any(output.find(*_SPANS_ROWS) for output in tree.expressions)
        allowed = clauses(tree) <= _ROW_BY_ROW and not outputs_span
        return scoped[0] if allowed and not self.own(exp.AggFunc, exp.Window) else None

    def condition(self, columns: Columns, alias: Sql) -> Sql | None:
        """The WHERE of a row-by-row query that reads nothing but the scope."""
        tree = self.tree
        assert tree is not None
        alone = len(self.references) == 1 and not any(q is not tree for q in tree.find_all(exp.Query))
        if not alone or not clauses(tree) <= {"expressions", "from_", "where"}:
            return None
        table = tree.args["from_"].this.alias_or_name.casefold()
        if columns.get(table) or any(len(column.parts) > 2 for column in tree.find_all(exp.Column)):
            return None
        # The outputs are not run, so they must be ones that cannot be wrong.
        outputs = (output.unalias() for output in tree.expressions)
        if not all(isinstance(o, exp.Literal) or _is_column(o, table, columns) for o in outputs):
            return None
        where = self._outermost(TokenType.WHERE)
        if where is None:
            return TRUE
        edits = self.requalified({table}, alias, where.end)
        return sql("({})", Sql(_edited(self.text, edits)[where.end + 1 :].strip()))

    @property
    def is_grouped(self) -> bool:
        return bool(self.tree and self.tree.args.get("group"))

    def carrying(self, scope: Reference, columns: Sequence[tuple[Sql, Sql]]) -> list[Edit]:
        """Edits that make a row-by-row query return further columns of the scope, each under a name."""
        source = self.tree.args["from_"].this if self.tree else None
        alias = source.args["alias"].this if source and source.alias else None
        table = self.text[alias.meta["start"] : alias.meta["end"] + 1] if alias else scope.last_part
        before_from, group = self._outermost(TokenType.FROM, scope.start), self._outermost(TokenType.GROUP_BY)
        assert before_from is not None
        edits = [(before_from.start, before_from.start, f", {table}.{column} AS {name} ") for column, name in columns]
        return edits + [(group.end + 1, group.end + 1, f" {table}.{column},") for column, _ in columns if group]

    def _outermost(self, kind: TokenType, before: int | None = None) -> Token | None:
        depth, found = 0, None
        for token in self.tokens:
            depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
            if depth == 0 and token.token_type is kind and (before is None or token.start < before):
                found = token
        return found


def is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Any):
        return not isinstance(node.parent, exp.Predicate)
    return isinstance(node, exp.AggFunc) or (isinstance(node, exp.Anonymous) and node.name.lower() in _AGGREGATES)


def _visible_ctes(table: exp.Table) -> set[str]:
    names: set[str] = set()
    node: exp.Expr = table
    while parent := node.parent:
        if isinstance(parent, exp.With):
            names.update(cte.alias.casefold() for cte in parent.expressions[: None if parent.recursive else node.index])
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            names.update(cte.alias.casefold() for cte in parent.ctes)
        node = parent
    return names


def _table_aliases(query: exp.Expr | None) -> set[str]:
    """Those of a query, and of the queries around it."""
    root = query.root() if query else None
    sources = root.find_all(exp.Table, exp.Subquery) if root else ()
    return {source.alias_or_name.casefold() for source in sources}


def _is_column(output: exp.Expr, table: str, columns: Columns) -> bool:
    """Whether it is a column of the table, or all of them."""
    if isinstance(output, exp.Star):
        return not clauses(output)
    is_own = isinstance(output, exp.Column) and output.table.casefold() in ("", table)
    return is_own and (_is_column(output.this, table, columns) or bool(columns.get(output.name)))


def _is_marker(token: Token) -> bool:
    return token.token_type is TokenType.VAR and token.text.startswith("dq__")


def clauses(node: exp.Expr) -> set[str]:
    return {name for name, value in node.args.items() if value}


def _spans(length: int) -> Iterator[tuple[int, int]]:
    """Where the column may be in a dotted path: after a table's name or not, with struct fields or not."""
    return ((start, end) for start in range(length) for end in range(length, start, -1))


def _edited(text: str, edits: Iterable[Edit]) -> str:
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
