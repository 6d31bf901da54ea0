"""A fleet as a CSV file and as an HTML page. In both, a repository's text stays text."""

import csv
import io
import sys
from html import escape

from whyload.fleet.ranking import Fleet
from whyload.fleet.tables import Table, Value, by_harness, tables_of
from whyload.html_report.render import MARK, asset

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # also in full width
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = "section { overflow-x: auto; } td { min-width: 5rem; } meter { margin-left: .5rem; }"


def as_csv(fleet: Fleet) -> str:
    table, output = by_harness(fleet), io.StringIO()
    # Some spreadsheets split at semicolons, and quotes keep the rest of a cell with its start.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_inert, row) for row in (table.columns, *table.rows))
    return output.getvalue()


def _inert(value: Value) -> Value:
    """A spreadsheet takes a cell that starts with an apostrophe for text."""
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))
    return f"'{value}" if is_formula else value


def as_html(fleet: Fleet) -> str:
    """The page has no script, and its policy allows none."""
    tables = [*tables_of(fleet, most_names=sys.maxsize), by_harness(fleet)]
    dearest = fleet.repositories[0].cost
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"{MARK}\n<title>whyload fleet</title>\n<style>{asset('page.css')}{_STYLE}</style>",
            f"<h1>What the agents load across repositories</h1>\n<p>{escape(fleet.headline)}</p>",
            *(_section(table, dearest) for table in tables),
            "</html>\n",
        ]
    )


def _section(table: Table, dearest: int) -> str:
    head = "".join(f"<th>{escape(column)}</th>" for column in table.columns)
    rows = (
        "".join(_cell(value, dearest * (column == "tokens")) for column, value in pairs)
        for pairs in (zip(table.columns, row, strict=True) for row in table.rows)
    )
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return (
        f"<section><h2>{escape(table.title)}</h2>\n"
        f"<table><thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody></table></section>"
    )


def _cell(value: Value, full_bar: int) -> str:
    if not isinstance(value, int):
        return f"<td>{escape(value or '')}</td>"
    bar = f'<meter max="{full_bar}" value="{value}"></meter>' if full_bar else ""
    return f'<td class="number">{value:,}{bar}</td>'
