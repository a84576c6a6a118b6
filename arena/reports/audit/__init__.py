"""What the audits of judges add up to."""
