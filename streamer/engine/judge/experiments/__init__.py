"""Experiments in the judge: the join of subjects, the tests, and their records."""
