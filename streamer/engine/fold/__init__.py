"""The stateless stage: a range of one partition's events in, a cut of partial sums out."""
