"""The stateful stage: a pure function from the log of cuts to statistics, alerts and snapshots."""
