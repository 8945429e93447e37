"""The speed job on Quix Streams, spared all inference.

Usage: peer.py BOOTSTRAP TOPIC EVENTS. Prints events a second after the first third.
"""

import os
import sys
import time
from itertools import count

from quixstreams import Application

bootstrap, topic, events = sys.argv[1], sys.argv[2], int(sys.argv[3])
numbers, marks = count(1), []


def fold(event, state):
    seen, errors = state.get("sums", (0, 0))
    state.set("sums", (seen + 1, errors + (event["status"] >= 500)))
    if (number := next(numbers)) in (events // 3, events):
        marks.append(time.perf_counter())
    if number == events:
        print(round((events - events // 3) / (marks[1] - marks[0])), flush=True)
        os._exit(0)


application = Application(
    bootstrap,
    consumer_group=f"peer-{time.time_ns()}",
    auto_offset_reset="earliest",
    loglevel="ERROR",
    processing_guarantee="exactly-once",
    commit_interval=1.0,
)
requests = application.dataframe(application.topic(topic))[["service", "region", "status"]]
requests.group_by(lambda event: f"{event['service']}|{event['region']}", name="stream").update(fold, stateful=True)
application.run()
