"""Whether a model may have been trained on a benchmark."""
