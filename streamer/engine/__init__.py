"""Events become cuts (`fold`), cuts form a log, and the log becomes posteriors and alerts (`judge`).

Nothing here touches a socket, a file or a clock: callers pass in bytes and the time.
"""
