"""Sends events at the wall clock's pace, as a fleet of applications would."""

import threading
import time

from confluent_kafka import Producer


class LiveProducer(threading.Thread):
    """`events_of(second)` gives (fraction of the second, value) in order. Partitions queue apart, and lose nothing."""

    def __init__(self, address, topic, partitions, events_of, seconds=None):
        super().__init__(daemon=True)
        settings = {"enable.idempotence": True, "compression.type": "lz4", "linger.ms": 50, "log_level": 0}
        settings |= {"queue.buffering.max.messages": 2_000_000, "reconnect.backoff.max.ms": 1000}
        self._producer = Producer({"bootstrap.servers": address, "error_cb": lambda _: None} | settings)
        self._topic, self._partitions, self._events_of, self._seconds = topic, partitions, events_of, seconds
        self.first_second, self.sent, self._is_stopping = int(time.time()) + 1, 0, False

    def run(self):
        second = self.first_second
        while not self._is_stopping and second - self.first_second != self._seconds:
            for fraction, value in self._events_of(second):
                if (early := second + fraction - time.time()) > 0:
                    time.sleep(early + 0.05)
                self._producer.produce(self._topic, value, partition=self.sent % self._partitions)
                self.sent += 1
            self._producer.poll(0)
            second += 1

    def finish(self):
        self._is_stopping = self._seconds is None
        self.join()
        assert self._producer.flush(120) == 0
