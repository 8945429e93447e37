"""The routes for experiments, and the release gates that rest on them."""

from collections.abc import Mapping

import msgspec
from aiohttp import web

from streamer.adapters.clock import now
from streamer.adapters.http.bodies import Bodies
from streamer.adapters.http.replies import Paging, RefusalError, label_filters, matches, refuse_repeats, reply
from streamer.adapters.service.follower import compute, experiment_records
from streamer.adapters.service.status import Status
from streamer.engine.judge.experiments.records import gate
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.records import Record, key_of, labels_of
from streamer.times import MINUTE, format_time

STALE_AFTER = 2 * MINUTE
"""Beyond the source's own step, grace and idle."""

_MAX_CALL_BYTES = 1 << 20

# When each of Flagger's hooks gets a yes.
_HOOKS = {"confirm-promotion": {"pass"}, "rollback": {"fail"}, "rollout": {"pass", "wait"}}


class _FlaggerCall(msgspec.Struct):
    metadata: dict[str, str]
    name: str = ""
    namespace: str = ""
    checksum: str = ""


class ExperimentApi:
    def __init__(self, status: Status) -> None:
        self._status, self._bodies = status, Bodies(_MAX_CALL_BYTES)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v1/experiments", self.all),
            web.get("/api/v1/experiments/{name}", self.one),
            web.post("/api/v1/flagger/{hook:confirm-promotion|rollback|rollout}", self.flagger),
        ]

    async def all(self, request: web.Request) -> web.Response:
        paging = Paging.of(request, ["experiment", *label_filters(self._status.config.experiments.values())])
        judge = await self._status.whole()
        tests = await compute(lambda: _matching_tests(judge, request.query))
        return paging.reply(await experiment_records(judge, tests[paging.offset : paging.end]), len(tests))

    async def one(self, request: web.Request) -> web.Response:
        refuse_repeats(request)
        record = await self._current(request.match_info["name"], request.query)
        if record is None:
            raise RefusalError(404, "no subject with those labels has been counted yet")
        return reply(record)

    async def flagger(self, request: web.Request) -> web.Response:
        """Only the status counts. `metadata` names the experiment, and its other keys are labels."""
        call: _FlaggerCall = await self._bodies.decoded(request, _FlaggerCall, "a call from Flagger")
        known = {"{name}": call.name, "{namespace}": call.namespace, "{checksum}": call.checksum}
        labels = {label: known.get(value, value) for label, value in call.metadata.items()}
        record = await self._current(labels.pop("experiment", ""), labels) or {"gate": "wait", "explanation": "no data"}
        status = 200 if record["gate"] in _HOOKS[request.match_info["hook"]] else 412
        return reply({"gate": record["gate"], "explanation": record["explanation"]}, status)

    async def _current(self, name: str, labels: Mapping[str, str]) -> Record | None:
        """Refuses unless the record is up to date, so that old data can never pass a release."""
        status, config = self._status, self._status.config
        if name not in config.experiments:
            raise RefusalError(404, f"no experiment is called {name!r}; use {', '.join(config.experiments) or 'none'}")
        experiment, source = config.experiments[name], config.source_of(name)
        if labels.keys() != experiment.by.keys():
            raise RefusalError(400, f"give exactly these labels: {', '.join(experiment.by) or 'none'}")
        if status.trouble:
            raise RefusalError(503, status.trouble)
        worker = status.worker
        judge = worker.judge if worker and name in worker.judge.experiments else await status.whole()
        timing, key = config.sources[source], key_of(experiment, labels)
        fresh_since = now() - (timing.step + timing.grace + (timing.idle or 0) + STALE_AFTER)

        def read() -> Record | None:
            if status.trouble or name not in judge.experiments:
                raise RefusalError(503, status.trouble or "the experiment is moving to another worker")
            time = judge.clocks[source].time
            if time is not None and time < fresh_since:
                raise RefusalError(503, f"the data are stale: they end at {format_time(time)}")
            is_counted = time is not None and judge.holds_test(name, key)
            return judge.experiment_record(name, key) if is_counted else None

        record = await compute(read)
        return record and record | {"gate": gate(experiment, record, fresh_since)}


def _matching_tests(judge: Judge, query: Mapping[str, str]) -> list[tuple[str, str]]:
    return [
        (name, key)
        for name, key in judge.tests()
        if matches({"experiment": name, "labels": labels_of(judge.experiments[name].config, key)}, query)
    ]
