"""The page's address for a stream or an experiment."""

from urllib.parse import urlencode

from streamer.engine.judge.records import Record


def linked(alert: Record, page_url: str | None) -> Record:
    """The alert, with a `url` that shows what it is about.

    >>> linked({"metric": "errors", "labels": {"service": "a&b"}}, "https://example.org/monitor/")["url"]
    'https://example.org/monitor/#/stream?metric=errors&label.service=a%26b'
    """
    if page_url is None:
        return alert
    view, kind = ("experiment", "experiment") if "experiment" in alert else ("stream", "metric")
    query = {kind: alert[kind]} | {f"label.{name}": value for name, value in alert["labels"].items()}
    return alert | {"url": f"{page_url.rstrip('/')}/#/{view}?{urlencode(query)}"}
