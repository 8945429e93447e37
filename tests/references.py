"""Writes the tables of docs/outputs.md from the code.

python -m tests.references
"""

import re

from streamer.adapters.http.openapi import full_description
from streamer.adapters.http.prometheus import SERIES
from tests.servers.processes import ROOT

PAGE = ROOT / "docs/outputs.md"


def current_page():
    """A table follows each comment that names it."""
    return re.sub(
        r"^(<!-- generated: (\w+) -->\n)(?:\|.*\n)*",
        lambda mark: mark[1] + table(mark[2]),
        PAGE.read_text(),
        flags=re.M,
    )


def table(name):
    heading, *rows = {"routes": routes, "parameters": parameters, "series": series}.get(name, lambda: fields(name))()
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def routes():
    yield "Route", "Gives", "Filters"
    for path, operations in full_description()["paths"].items():
        for method, operation in operations.items():
            names = [each["name"] for each in operation.get("parameters", ()) if each.get("in") == "query"]
            names += re.findall(r"label\.NAME", operation.get("description", ""))
            yield f"`{method.upper()} {path}`", operation["summary"], quoted(names)


def parameters():
    yield "Parameter", "Meaning"
    for each in full_description()["paths"]["/api/v1/streams"]["get"]["parameters"]:
        if "description" in each:
            choices = quoted(name for name in each["schema"].get("enum", ()) if not name.startswith("-"))
            yield f"`{each['name']}`", ". ".join(filter(None, [choices, each["description"]]))


def series():
    yield "Series", "Labels", "Meaning"
    for labels, meanings in SERIES.items():
        for name, meaning in meanings.items():
            yield f"`{name}`", quoted(labels), meaning.removesuffix(".")


def fields(record):
    rows = []
    for name, field in full_description()["components"]["schemas"][record]["properties"].items():
        if "description" in field:
            rows.append(([name], field["description"]))
        elif name != "type":
            rows[-1][0].append(name)
    return [("Field", "Meaning"), *((quoted(names), meaning) for names, meaning in rows)]


if __name__ == "__main__":
    PAGE.write_text(current_page())
