"""What was spent, and what quality costs."""
