"""The routes for experiments, and the release gates that rest on them."""

from collections.abc import Mapping

import msgspec
from aiohttp import web

from streamer.adapters.clock import now
from streamer.adapters.http.replies import Paging, RefusalError, judge_of, label_filters, matches, reply
from streamer.adapters.status import Status
from streamer.adapters.worker import compute, experiment_records
from streamer.engine.judge.experiments.records import gate
from streamer.engine.judge.records import Record, labels_of
from streamer.engine.log import LABEL_SEPARATOR
from streamer.times import MINUTE, format_time

STALE_AFTER = 2 * MINUTE
"""Beyond the source's own step, grace and idle."""

# When each of Flagger's hooks gets a yes.
_HOOKS = {"confirm-promotion": {"pass"}, "rollback": {"fail"}, "rollout": {"pass", "wait"}}


class _FlaggerCall(msgspec.Struct):
    metadata: dict[str, str]
    name: str = ""
    namespace: str = ""
    checksum: str = ""


class ExperimentApi:
    def __init__(self, status: Status) -> None:
        self._status, self._experiments = status, status.config.experiments

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v1/experiments", self.all),
            web.get("/api/v1/experiments/{name}", self.one),
            web.post("/api/v1/flagger/{hook:confirm-promotion|rollback|rollout}", self.flagger),
        ]

    async def all(self, request: web.Request) -> web.Response:
        paging = Paging.of(request, ["experiment", *label_filters(self._experiments.values())])
        judge = judge_of(self._status)
        tests = [
            (name, key)
            for name, key in await compute(judge.tests)
            if matches({"experiment": name, "labels": labels_of(self._experiments[name], key)}, request.query)
        ]
        return paging.reply(await experiment_records(judge, tests[paging.offset : paging.end]), len(tests))

    async def one(self, request: web.Request) -> web.Response:
        record = await self._current(request.match_info["name"], request.query)
        if record is None:
            raise RefusalError(404, "no subject with those labels has been counted yet")
        return reply(record)

    async def flagger(self, request: web.Request) -> web.Response:
        """Only the status counts. `metadata` names the experiment, and its other keys are labels."""
        try:
            call = msgspec.json.decode(await request.read(), type=_FlaggerCall)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, web.RequestPayloadError) as error:
            raise RefusalError(400, f"not a call from Flagger: {error}") from None
        known = {"{name}": call.name, "{namespace}": call.namespace, "{checksum}": call.checksum}
        labels = {label: known.get(value, value) for label, value in call.metadata.items()}
        record = await self._current(labels.pop("experiment", ""), labels) or {"gate": "wait", "explanation": "no data"}
        status = 200 if record["gate"] in _HOOKS[request.match_info["hook"]] else 412
        return reply({"gate": record["gate"], "explanation": record["explanation"]}, status)

    async def _current(self, name: str, labels: Mapping[str, str]) -> Record | None:
        """Refuses unless the record is up to date, so that old data can never pass a release."""
        if name not in self._experiments:
            raise RefusalError(404, f"no experiment is called {name!r}; use {', '.join(self._experiments) or 'none'}")
        experiment, judge = self._experiments[name], judge_of(self._status)
        if labels.keys() != experiment.by.keys():
            raise RefusalError(400, f"give exactly these labels: {', '.join(experiment.by) or 'none'}")
        if self._status.trouble or name not in judge.experiments:
            raise RefusalError(503, self._status.trouble or "another worker holds this experiment")
        source, clock = self._status.config.sources[str(experiment.source)], judge.clocks[str(experiment.source)]
        if clock.time is None:
            return None
        fresh_since = now() - (source.step + source.grace + (source.idle or 0) + STALE_AFTER)
        if clock.time < fresh_since:
            raise RefusalError(503, f"the data are stale: they end at {format_time(clock.time)}")
        test = name, LABEL_SEPARATOR.join(labels[label] for label in experiment.label_names)
        if test not in await compute(judge.tests):
            return None
        (record,) = await experiment_records(judge, [test])
        return record | {"gate": gate(experiment, record, fresh_since)}
