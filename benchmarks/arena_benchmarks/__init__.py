"""One file per benchmark, over shared judges, readers and statistics."""
