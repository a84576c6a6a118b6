"""What a study found: its winner, and how far its raters can be trusted."""
