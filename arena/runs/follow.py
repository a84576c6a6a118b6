"""Kept until its importers have moved."""

from arena.runs.start import Progress as Progress
from arena.runs.start import run_to_end as run_to_end
