"""Who won a battle, in the order in which its answers were shown."""

from typing import Literal

Winner = Literal["a", "b", "tie", "both_bad"]

A, B, TIE = 0, 1, 2
SIDES: dict[str, int] = {"a": A, "b": B, "tie": TIE, "both_bad": TIE}  # what tallies and agreement count
OTHER_SIDE = (B, A, TIE)  # by side: the same outcome with the answers swapped
SIDE_SCORES = (1.0, 0.0, 0.5)  # by side: the first answer's share of the win
SCORES = {winner: SIDE_SCORES[side] for winner, side in SIDES.items()}
