"""Builds a judge's prompt and reads its reply."""
