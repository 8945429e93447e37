"""The public face of `streamer.inference`: it checks arguments, and raises where the formulas would give NaN."""
