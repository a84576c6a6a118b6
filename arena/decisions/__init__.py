"""Which model is better, and how sure that is.

From runs that have ended:   pairing, compare, leader, conclusion, layout
Asking only until it is known:  plan, work, contest, then gate (two models) or race (more), and ci
What `arena run` gives back:  outcome
"""
