"""How well a benchmark orders the models."""
