"""Everything that touches the outside: brokers, databases, files, sockets and clocks."""
