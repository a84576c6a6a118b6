"""Blind studies: a few raters, fixed prompts, and each pair seen by a set number of people.

Before the raters:  planning, answers, design
The owner:          owning, invitations
A rater:            seats, rating, ballots
"""
