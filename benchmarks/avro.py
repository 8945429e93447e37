"""Takes the speed job's events from a fetch's records to the log's entries, as plain JSON and in each framing.

python -m benchmarks.avro [--events 200000] [--rounds 5] [--seed 0]
"""

import json
import statistics
import time
from io import BytesIO

import fastavro
import numpy as np
import pyarrow as pa

from benchmarks.rig import options, print_head, print_row
from benchmarks.traffic import Traffic
from streamer.adapters.clock import now
from streamer.config import validate_config
from streamer.engine.envelopes.avro import avro_decoder
from streamer.engine.envelopes.framing import frames_in, unframe
from streamer.engine.events import Events
from streamer.engine.fold.fold import Fold, Head
from streamer.engine.log import Progress

LOT = 25_000
FRAME = b"\0\0\0\0\1"
TYPES = {"ts": {"type": "long", "logicalType": "timestamp-millis"}, "status": "int", "duration_ms": ["null", "double"]}
TYPES |= dict.fromkeys(("service", "region", "path", "user"), "string")
SCHEMA = {"type": "record", "name": "Request", "fields": [{"name": key, "type": each} for key, each in TYPES.items()]}


def as_avro(values):
    schema = fastavro.parse_schema(SCHEMA)
    for value in values:
        fastavro.schemaless_writer(body := BytesIO(), schema, json.loads(value))
        yield FRAME + body.getvalue()


def rate(values, decoder, inside):
    """Events for each second of processor time. Without a `decoder`, the config names no registry."""
    metric = {"model": "proportion", "value": f"{inside}status >= 500", "by": [f"{inside}service", f"{inside}region"]}
    source = {"time": f"{inside}ts", "unwrap": [inside.rstrip(".")] if inside else []}
    fold = Fold(validate_config({"sources": {"s": source}, "metrics": {"errors": metric}}, {}), "s", "benchmark")
    events = Events(pa.array(values, pa.binary()), np.arange(len(values)), "s/0/")
    head, counted, started = Head("s/0", {"s": 1}, Progress()), 0, time.process_time()
    for start in range(0, len(events), LOT):
        lot = events[start : start + LOT]
        if decoder and frames_in(lot.values):
            lot = unframe(lot, {FRAME: decoder}, 2**62)
        for folded, _ in fold.entries(lot, start + len(lot), head, now()):
            head = head.after(folded.cut)
            counted += folded.cut.counters.events - folded.cut.counters.rejected
    assert counted == len(values)
    return counted / (time.process_time() - started)


def main():
    arguments = options(__doc__, events=200_000, rounds=5, seed=0)
    plain = [value for _, _, value in Traffic(arguments.seed).requests(arguments.events, 1)]
    cases = {
        "JSON": (plain, None, ""),
        "JSON, with a registry in the config": (plain, bytes, ""),
        "framed JSON": ([FRAME + value for value in plain], bytes, ""),
        "Avro": (list(as_avro(plain)), avro_decoder(1, json.dumps(SCHEMA), []), ""),
        "JSON inside a string": ([json.dumps({"log": value.decode()}).encode() for value in plain], None, "log."),
    }
    rounds = [{name: rate(*case) for name, case in cases.items()} for _ in range(arguments.rounds)]
    print_head("records", "events/s, median")
    for name in cases:
        print_row(name, f"{statistics.median(each[name] for each in rounds):,.0f}")


if __name__ == "__main__":
    main()
