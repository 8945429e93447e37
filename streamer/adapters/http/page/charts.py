"""What the page draws of streams."""

from streamer.adapters.http.page.curves import curves
from streamer.adapters.http.page.history import Series
from streamer.arrays import Ints
from streamer.engine.judge.records import Record
from streamer.engine.judge.view import View
from streamer.inference.numerics.elementwise import plain
from streamer.times import SECOND


def band(view: View, series: Series, quantity: str) -> Record:
    estimate = view.metric.inference.estimate(series.statistics, quantity, view.metric.interval_level)
    return {"seconds": plain(series.times / SECOND)} | {name: plain(each) for name, each in estimate._asdict().items()}


def belief(view: View, stream: Ints, quantity: str) -> Record | None:
    hypotheses = [alert.hypothesis for alert in view.metric.alerts.values() if alert.hypothesis.quantity == quantity]
    limits = [limit for each in hypotheses for limit in (each.lower, each.upper)]
    return curves(view.metric.inference, quantity, {"posterior": view.statistics[stream]}, limits, with_prior=True)
