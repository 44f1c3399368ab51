"""What a user may choose, and reading those choices from YAML."""

from evallib.config.data import Input, Location
from evallib.config.judging import Gate
from evallib.config.models import Classifier, Model
from evallib.config.root import Config
from evallib.config.tuning import Tuning
from evallib.config.window import Window

__all__ = ["Classifier", "Config", "Gate", "Input", "Location", "Model", "Tuning", "Window"]
