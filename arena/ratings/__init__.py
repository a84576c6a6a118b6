"""Ratings from pairwise votes. Pure: nothing here reads a file, opens the database or asks a model."""
