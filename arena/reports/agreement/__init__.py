"""Judges' verdicts against people's votes."""
