"""Shows any report: in the terminal, as plots, and as HTML."""
