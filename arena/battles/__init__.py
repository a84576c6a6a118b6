"""What a voter is shown: live turns, stored pairs, and the limits on both."""
