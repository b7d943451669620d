"""Runs in the terminal: a bar per rule, or a line per run."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dq_spark.records import Result, Run, Sample

BAR_WIDTH = 16
MAX_LISTED = 60
"""With more results than this, those that passed are only counted."""

_STYLES = {"passed": "green", "warning": "yellow", "failed": "red", "error": "magenta", "skipped": "dim"}
_MARKS = {"passed": "✓", "warning": "!", "failed": "✗", "error": "?", "skipped": "-"}


def plain(value: object, style: str = "") -> Text:
    """Users' text can neither be markup nor move the cursor."""
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(value)), style)


def print_runs(runs: Sequence[Run], console: Console) -> None:
    for _, of_job in groupby(runs, key=lambda run: run.job):
        own = list(of_job)
        if len(own) == 1:
            print_run(own[0], console)
        else:
            _print_replay(own, console)


def print_run(run: Run, console: Console) -> None:
    facts = [_slice(run) + " (not over yet)" * run.partial]
    if run.row_count is not None:
        sampled = f", {run.rows_checked:,} sampled" * (run.rows_checked != run.row_count)
        facts.append(f"{run.row_count:,} rows{sampled}")
    facts += [f"score {run.score:.0f}"] if run.score is not None else []
    console.print(Text.assemble(plain(run.job, "bold"), "  ", _status(run.status), "  ", " · ".join(facts)))
    if run.message:
        console.print(plain(run.message, _STYLES[run.status]))
    many = sum(result.type != "drift" for result in run.results) > MAX_LISTED
    listed, quiet = [], Counter[str]()
    for result in run.results:
        if result.status in ("passed", "skipped") and (many or result.rule.startswith("drift.")):
            quiet[result.status] += 1
        else:
            listed.append(result)
    if listed:
        console.print(_results(listed))
    for status, count in quiet.items():
        console.print(Text.assemble(_status(status), f"  {count:,} {'more' if many else 'drift statistics'}"))
    for result in listed:
        if result.message and (result.status == "error" or _explains(result)):
            console.print(Text.assemble(plain(result.rule, "bold"), ": ", plain(result.message)))


def _explains(result: Result) -> bool:
    """Whether the message says more than the table."""
    by_rows = result.failed_rows is not None and result.type != "source"
    return (result.status == "failed" and (not by_rows or "text that is no" in (result.message or ""))) or (
        result.status == "skipped" and not by_rows
    )


def _results(results: Iterable[Result]) -> Table:
    table = _table("Rule", "Status", "", ">Failed", ">Of", "")
    for result in results:
        status = "warning" if (result.status, result.severity) == ("failed", "warning") else result.status
        share = f"{result.failed_pct:.3g}%" if result.failed_pct else ""
        groups = f" in {result.failed_groups:,} groups" if result.failed_groups else ""
        note = share + groups if result.observed is None else _observed(result.type, result.observed)
        counts = ("" if count is None else f"{count:,}" for count in (result.failed_rows, result.rows_checked))
        judged = result.status in ("passed", "failed")
        bad = result.status == "failed" if result.failed_pct is None else result.failed_pct / 100
        table.add_row(plain(result.rule), _status(status), _bar(bad) if judged else "", *counts, note)
    return table


def _observed(type: str, value: float) -> str:
    if type == "freshness":
        return f"is {value / 3600:,.1f} h old"
    return f"is {value:,.8g}" if abs(value) >= 1 else f"is {value:.3g}"


def _print_replay(runs: Sequence[Run], console: Console) -> None:
    console.print(Text.assemble(plain(runs[0].job, "bold"), f"  {len(runs):,} runs by {runs[0].bin}"))
    table = _table("Run date", "Status", "", ">Score", ">Rows", "What broke")
    table.columns[0].no_wrap = True
    for run in runs:
        broke = sorted((r for r in run.results if r.status in ("failed", "error")), key=lambda r: r.severity)
        words = [f"{r.rule} ({r.failed_rows:,})" if r.failed_rows else r.rule for r in broke[:3]]
        words += [f"{len(broke) - 3} more"] * (len(broke) > 3)
        table.add_row(
            _slice(run),
            _status(run.status),
            "" if run.score is None else _bar(1 - run.score / 100, BAR_WIDTH // 2),
            "" if run.score is None else f"{run.score:.0f}",
            "" if run.row_count is None else f"{run.row_count:,}",
            plain(", ".join(words) or ("no rows" if run.row_count == 0 else "")),
        )
    console.print(table)
    errors = (f"{r.rule}: {r.message}" for run in runs for r in run.results if r.status == "error")
    notes = dict.fromkeys((*(run.message for run in runs if run.message and run.row_count != 0), *errors))
    for note in list(notes)[:10]:
        console.print(plain(note))


def print_triage(run: Run, samples: Sequence[Sample], console: Console) -> None:
    """A stored run, with the rows that failed and the query that lists them all."""
    print_run(run, console)
    for result in (result for result in run.results if result.status == "failed" and result.failing_sql):
        console.print()
        console.print(Text.assemble(plain(result.rule, "bold red"), "  ", plain(result.description or result.message)))
        rows = [sample.row for sample in samples if sample.rule == result.rule and not sample.passed]
        if names := list(dict.fromkeys(name for row in rows for name in row)):
            print_rows(names, [[row.get(name) for name in names] for row in rows], console)
        console.print(Text("All of them:", "dim"))
        console.print(plain(result.failing_sql), soft_wrap=True)
    console.print(Text(f"\nrun {run.run_id}", "dim"))


def print_rows(names: Sequence[str], rows: Iterable[Sequence[object]], console: Console) -> None:
    table = _table()
    for name in names:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(
            *(Text("null", "dim italic") if value is None else plain('""' if value == "" else value) for value in row)
        )
    console.print(table)


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        right = header.startswith(">")
        table.add_column(
            header.lstrip(">"),
            justify="right" if right else "left",
            overflow="fold",
            no_wrap=right or header == "Status",
        )
    return table


def _slice(run: Run) -> str:
    return f"{run.slice_start:%Y-%m-%d %H:%M} UTC" if run.bin == "hour" else str(run.run_date)


def _status(status: str) -> Text:
    return Text(f"{_MARKS[status]} {status}", _STYLES[status])


def _bar(bad: float, width: int = BAR_WIDTH) -> Text:
    """One bad row shows, and so does one good one. The two differ in shape as well as colour."""
    red = width if bad >= 1 else min(width - 1, max(int(bad > 0), round(bad * width)))
    return Text.assemble(("█" * (width - red), "green"), ("▒" * red, "red"), no_wrap=True)
