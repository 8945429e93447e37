"""The embedded service, over HTTP."""

import gzip
import http.client
import json
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers.processes import eventually
from tests.servers.service import Service, streamer

EVENTS = "/api/v1/events/s"
ERRORS = {
    "model": "proportion",
    "value": "bad",
    "by": ["k"],
    "half_life": "never",
    "dispersion": 1,
    "alerts": {"high": {"kind": "threshold", "when": "proportion > 10%"}},
}


def lines(*events):
    return "\n".join(map(json.dumps, events)).encode()


@pytest.fixture
def config(write_config):
    return write_config(sources={"s": {"step": "100ms", "grace": "0s", "idle": "100ms"}}, metrics={"m": ERRORS})


@pytest.fixture
def service(config):
    with Service(config) as running:
        yield running


def observations(service):
    return sum(each["observations"] for each in service.items("streams"))


def test_every_acknowledged_event_survives_kills(config):
    acknowledged = in_doubt = 0

    def post_until_killed(service):
        nonlocal acknowledged
        try:
            while service.request(EVENTS, lines(*[{"k": "a", "bad": True}] * 100))[0] == 200:
                acknowledged += 100
        except (OSError, http.client.HTTPException):
            return

    for seconds in (0.3, 1.7, 0.6):
        with Service(config) as service:
            posters = [threading.Thread(target=post_until_killed, args=[service]) for _ in range(3)]
            for poster in posters:
                poster.start()
            time.sleep(seconds)
            service.kill()
            for poster in posters:
                poster.join()
        in_doubt += 100 * len(posters)

    with Service(config) as service:
        assert 0 < acknowledged <= service.events_read() <= acknowledged + in_doubt
        eventually(lambda: observations(service) == service.events_read())
        assert len(service.items("alerts/history")) == 1


def test_its_own_downtime_is_no_drop_in_traffic(write_config):
    metric = {"model": "rate", "half_life": "1s", "dispersion": 1, "alerts": {"low": "rate < 100"}}
    config = write_config(sources={"s": {"step": "200ms", "grace": "0s"}}, metrics={"m": metric})

    def post_for_a_while(service):
        for _ in range(20):
            service.request(EVENTS, b"{}\n" * 500)
            time.sleep(0.05)

    with Service(config) as service:
        post_for_a_while(service)
        service.process.send_signal(signal.SIGSTOP)
        time.sleep(6)
        service.process.send_signal(signal.SIGCONT)
        post_for_a_while(service)
        service.stop()
    time.sleep(6)
    with Service(config) as service:
        post_for_a_while(service)
        assert (service.items("alerts/history"), observations(service) > 20_000) == ([], True)


def test_streams_and_alerts_are_filtered_and_paged(service):
    service.request(
        EVENTS, lines(*({"k": f"k{number:02}", "bad": number == 7} for number in range(25) for _ in range(9)))
    )
    streams = eventually(lambda: service.items("streams?limit=10"))
    assert [each["labels"]["k"] for each in streams] == [f"k{number:02}" for number in range(25)]
    assert [each["posterior"]["alpha"] for each in service.items("streams?metric=m&label.k=k07")] == [9.5]
    assert service.items("streams?metric=other") == service.items("alerts?state=resolved") == []
    assert [(each["labels"], each["state"]) for each in service.items("alerts")] == [({"k": "k07"}, "firing")]


def test_the_receipt_names_rejections_and_the_event_is_kept(service):
    body = gzip.compress(b'{"k": "a", "bad": 1}\n\n{"k": "a", "bad": "abc"}\n')
    status, receipt = service.request(EVENTS, body, {"Content-Encoding": "gzip"})
    receipt = json.loads(receipt)
    assert (status, receipt["events"], receipt["rejected_events"]) == (200, 2, 1)
    assert service.items("rejected") == receipt["rejected"]
    assert service.request(f"/api/v1/rejected/{receipt['rejected'][0]['position']}") == (
        200,
        b'{"k": "a", "bad": "abc"}\n',
    )


def test_refusals_name_their_cause_and_count_nothing(service):
    event = lines({"k": "a", "bad": 1})
    for expected, cause, path, body, headers in [
        (404, "use s", "/api/v1/events/other", event, {}),
        (413, "32 MiB", EVENTS, gzip.compress(b" " * (200 << 20), 1), {"Content-Encoding": "gzip"}),
        (400, "Content-Encoding", EVENTS, event, {"Content-Encoding": "gzip"}),
        (400, "cut short", EVENTS, gzip.compress(event * 1000)[:-9], {"Content-Encoding": "gzip"}),
        (413, "2,000,000 lines", EVENTS, b"?\n" * 2_000_001, {}),
        (415, "must be one of", EVENTS, event, {"Content-Encoding": "br"}),
        (413, "1 MiB", "/api/v1/flagger/rollout", b" " * (2 << 20), {}),
        (403, "another site", EVENTS, event, {"Origin": "https://example.org"}),
        (403, "loopback", "/api/v1/streams", None, {"Host": "example.org"}),
        (400, "limit must be", "/api/v1/streams?limit=-1", None, {}),
        (400, "unknown parameter", "/api/v1/streams?metrc=m", None, {}),
        (400, "more than once", "/api/v1/streams?metric=m&metric=n", None, {}),
        (400, "sort must be one of name, -name", "/api/v1/streams?sort=size", None, {}),
        (400, "firing, resolved", "/api/v1/alerts?state=fired", None, {}),
        (405, "Method Not Allowed", EVENTS, None, {}),
    ]:
        status, reply = service.request(path, body, headers)
        assert status == expected, reply
        assert cause in json.loads(reply)["error"]
    assert service.events_read() == 0
    assert [service.request(path)[0] for path in ("/", "/api/v1/status", "/healthz", "/readyz")] == [200] * 4


def test_send_sorts_more_large_events_than_it_may_hold_in_memory(write_config, tmp_path):
    config, path = (
        write_config(sources={"s": {"time": "t", "idle": "never"}}, metrics={"m": ERRORS}),
        tmp_path / "large.jsonl",
    )
    path.write_bytes(lines(*({"t": 3000 - number, "k": "a", "bad": 0, "note": "x" * 50_000} for number in range(3000))))
    with Service(config) as service:
        assert streamer("send", config, path, "--to", service.address).stdout == "s: sent 3,000 events\n"
        assert [(each["events"], each["late_events"]) for each in service.items("sources")] == [(3000, 0)]
    assert "is `streamer run` running?" in streamer("send", config, path, "--to", service.address, status=1).stderr


def test_a_second_process_on_the_same_state_is_refused(service, config):
    assert "another process" in streamer("run", config, cwd=config.parent, status=1).stderr


def test_a_full_disk_refuses_events_and_loses_none(service, config):
    batch = lines(*({"k": f"{number}", "bad": False} for number in range(500)))
    assert service.request(EVENTS, batch)[0] == 200
    limits = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    assert service.request(EVENTS, batch)[0] == 503
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limits)
    assert service.request(EVENTS, batch)[0] == 200
    eventually(lambda: observations(service) == 1000)
    service.stop()


def test_posts_that_a_full_disk_refuses_are_no_drop_in_traffic(write_config):
    metric = {"model": "rate", "half_life": "1s", "dispersion": 1, "alerts": {"low": "rate < 100"}}
    config = write_config(sources={"s": {"step": "200ms", "grace": "0s"}}, metrics={"m": metric})
    with Service(config) as service:
        limits = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
        for size, status in ((limits[0], 200), (4096, 503), (limits[0], 200)):
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, limits[1]))
            for _ in range(30):
                assert service.request(EVENTS, b"{}\n" * 500)[0] == status
                time.sleep(0.05)
        assert (service.items("alerts/history"), observations(service) > 20_000) == ([], True)


def test_an_envelope_may_hold_several_rejected_events(write_config):
    metric = {"model": "proportion", "value": "all.bad"}
    with Service(write_config(sources={"s": {"unwrap": "all"}}, metrics={"m": metric})) as service:
        status, receipt = service.request(EVENTS, b'{"all": [{"bad": "x"}, {"bad": true}, {"bad": "x"}]}')
        assert (status, json.loads(receipt)["rejected_events"]) == (200, 2)
        assert sum(each["count"] for each in service.items("rejected")) == 2


def test_a_typo_in_a_field_is_reported_while_running(service):
    service.request(EVENTS, lines(*[{"K": "a", "bad": 1}] * 1000))
    service.wait_for_line("none of 1,000 events has the field 'k'")
    assert service.items("sources")[0]["absent_fields"] == ["k"]


def test_posts_that_come_together_each_get_their_own_receipt(service):
    def post(size):
        junk = [b"junk"] * (size % 20 == 0)
        receipt = json.loads(service.request(EVENTS, b"\n".join([b'{"k": "a", "bad": false}'] * size + junk))[1])
        return receipt["events"], receipt["rejected_events"], len(receipt["rejected"])

    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(post, range(100)))
    assert receipts == [(size + 1, 1, 1) if size % 20 == 0 else (size, 0, 0) for size in range(100)]
    eventually(lambda: observations(service) == sum(range(100)))
