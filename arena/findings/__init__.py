"""What every result is made of, apart from how it is shown."""
