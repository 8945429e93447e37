"""Label names as Prometheus and Alertmanager take them."""

import re
from collections.abc import Collection, Iterable


def prometheus_names(labels: Iterable[str], taken: Collection[str]) -> list[str]:
    """As in Prometheus, a name that is already in use gets the prefix exported_.

    >>> prometheus_names(["k8s.app", "metric", "9"], taken=["metric"])
    ['k8s_app', 'exported_metric', 'exported_9']
    """
    names: list[str] = []
    for label in labels:
        name = re.sub(r"[^a-zA-Z0-9_]", "_", label)
        while name in taken or name in names or not re.match(r"[a-zA-Z]|_(?!_)", name):
            name = f"exported_{name}"
        names.append(name)
    return names
