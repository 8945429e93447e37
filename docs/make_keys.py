"""Writes configs/schema.json, and the manual's tables of keys, from the descriptions in streamer/config."""

import json
import re
from pathlib import Path

from streamer.config.json_schema import json_schema

ROOT = Path(__file__).parent.parent
TABLE = re.compile(r"^(<!-- Keys of (\w+)(?: but not (\w+))?, by make_keys.py -->\n)(?:\|.*\n)*", re.M)


def generated() -> dict[Path, str]:
    schema = json_schema()
    sections = schema["$defs"] | {"Config": schema}

    def table(marker: re.Match[str]) -> str:
        section, shared = sections[marker[2]], sections[marker[3]]["properties"] if marker[3] else {}
        required = section.get("required", ())
        rows = [
            f"| `{key}` | {_default(each, key in required)} | {_cell(each.get('description', ''))} |"
            for key, each in sorted(section["properties"].items(), key=lambda pair: pair[0] not in required)
            if key not in shared
        ]
        return marker[1] + "\n".join(["| Key | Default | Meaning |", "| --- | --- | --- |", *rows, ""])

    pages = {page: page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md")}
    files = {page: TABLE.sub(table, text) for page, text in pages.items() if TABLE.search(text)}
    return files | {ROOT / "configs/schema.json": json.dumps(schema, indent=2) + "\n"}


def _default(key: dict[str, object], is_required: bool) -> str:
    if "default" not in key:
        return "required" if is_required else ""
    return "`" + json.dumps(key["default"]).strip('"') + "`"


def _cell(text: str) -> str:
    return text.removesuffix(".").replace("|", "\\|")


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
