"""`streamer schema`."""

import json
from argparse import Namespace

from streamer.config.json_schema import json_schema


def main(arguments: Namespace) -> None:
    print(json.dumps(json_schema(), indent=2))
