"""Serves the API's description, fitted to the running service."""

import asyncio
from collections.abc import Collection, Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from aiohttp import web
from ruamel.yaml import YAML

from streamer.adapters.http.replies import label_filters, reply
from streamer.adapters.service.status import Status
from streamer.config import Config
from streamer.engine.judge.records import Record

PATH = "/api/v1/openapi.json"


@cache
def full_description() -> Record:
    document: Record = YAML(typ="safe").load(files(__package__).joinpath("openapi.yaml").read_text("utf-8"))
    return document | {"info": document["info"] | {"version": version("bayes-streamer")}}


def path_of(route: web.RouteDef) -> str:
    """Without the patterns that its parameters must match."""
    return web.DynamicResource(route.path).canonical


def description_route(status: Status, routes: Sequence[web.RouteDef]) -> web.RouteDef:
    async def describe(_: web.Request) -> web.Response:
        return reply(await asyncio.to_thread(_description, status.config, {PATH, *map(path_of, routes)}))

    return web.get(PATH, describe)


def _description(config: Config, served: Collection[str]) -> Record:
    """OpenAPI has no pattern for a parameter's name, so each of the config's labels is listed."""
    experiments = config.experiments.values()
    of_streams = label_filters([*config.metrics.values(), *experiments])
    labels = {
        "/api/v1/streams": of_streams,
        "/api/v1/alerts": of_streams,
        "/api/v1/experiments": label_filters(experiments),
        "/api/v1/experiments/{name}": list(dict.fromkeys(label for each in experiments for label in each.by)),
    }
    document = full_description()
    paths = {path: item for path, item in document["paths"].items() if path in served}
    for path, names in labels.items():
        parameters = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in names]
        paths[path] = paths[path] | {"parameters": parameters}
    return document | {"paths": paths}
