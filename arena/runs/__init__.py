"""Runs: a benchmark on a model, from the request to the stored result. The files, in that order:

Before any call:  planning/, sources, protocol
As a job:         start, work, grading, summary
Storing:          item_sets, rows
Reading:          queries, views, provenance, items, catalogue
Managing:         listing, deletion, archive, origin
"""
