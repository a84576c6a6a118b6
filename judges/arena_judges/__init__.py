"""Turns text into a verdict, by rule or through a judge model."""
