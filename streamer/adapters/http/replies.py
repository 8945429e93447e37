"""Strict JSON answers, refusals, filters and paging."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import msgspec
from aiohttp import web

from streamer.config.metrics import Counting
from streamer.engine.judge.records import Record

LABEL = "label."
DEFAULT_PAGE, MAX_PAGE = 1_000, 10_000


class RefusalError(Exception):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


def reply(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


def label_filters(countings: Iterable[Counting]) -> list[str]:
    return list(dict.fromkeys(LABEL + label for counting in countings for label in counting.by))


def labels_in(query: Mapping[str, str]) -> dict[str, str]:
    return {name.removeprefix(LABEL): value for name, value in query.items() if name.startswith(LABEL)}


def matches(record: Record, query: Mapping[str, str]) -> bool:
    known = record | {LABEL + name: value for name, value in record["labels"].items()}
    return all(known.get(name) == value for name, value in query.items() if name not in ("offset", "limit"))


def refuse_repeats(request: web.Request) -> None:
    if repeated := [name for name in request.query if len(request.query.getall(name)) > 1]:
        raise RefusalError(400, f"the parameter {repeated[0]!r} is given more than once")


def choice(request: web.Request, name: str, choices: Collection[str]) -> str | None:
    if (text := request.query.get(name)) is not None and text not in choices:
        raise RefusalError(400, f"{name} must be one of {', '.join(choices)}")
    return text


def url_of(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@dataclass(frozen=True)
class Paging:
    request: web.Request
    offset: int
    limit: int

    @classmethod
    def of(cls, request: web.Request, filters: Collection[str] = ()) -> "Paging":
        known = ["offset", "limit", *filters]
        if unknown := [name for name in request.query if name not in known]:
            raise RefusalError(400, f"unknown parameter {unknown[0]!r}; use {', '.join(known)}")
        refuse_repeats(request)
        return cls(
            request, _number(request, "offset", 0, 0, 10**12), _number(request, "limit", DEFAULT_PAGE, 1, MAX_PAGE)
        )

    @property
    def end(self) -> int:
        return self.offset + self.limit

    def reply_from(self, records: list[Record]) -> web.Response:
        return self.reply(records[self.offset : self.end], len(records))

    def reply(self, items: list[Record], total: int) -> web.Response:
        following = str(self.request.rel_url.update_query(offset=self.end)) if self.end < total else None
        return reply({"items": items, "total": total, "next": following})


def _number(request: web.Request, name: str, default: int, least: int, most: int) -> int:
    text = request.query.get(name, str(default))
    if not (text.isdecimal() and len(text) < 15 and least <= int(text) <= most):
        raise RefusalError(400, f"{name} must be a whole number from {least} to {most}")
    return int(text)
