"""All that happens before a run's first call, so that every mistake is found for free."""
