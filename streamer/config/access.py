"""Where the service listens, and who may use it."""

from streamer.config import values
from streamer.config.section import Section


class Access(Section):
    listen: values.Listen = values.Address("127.0.0.1", 9464)
