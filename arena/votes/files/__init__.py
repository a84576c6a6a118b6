"""Vote files, in each public layout."""
