"""Which of two runs is better, and how sure that is."""
