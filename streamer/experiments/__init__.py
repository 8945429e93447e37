"""A/B tests and canaries: figures by quadrature, and verdicts that stay valid under constant looking."""

from streamer.experiments.block import Block
from streamer.experiments.experiment import Change, Experiment
from streamer.experiments.figures.arms import Figures
from streamer.experiments.settings import MOST_ARMS, Measure, Settings
from streamer.experiments.state import TooManyArmsError

__all__ = ["MOST_ARMS", "Block", "Change", "Experiment", "Figures", "Measure", "Settings", "TooManyArmsError"]
