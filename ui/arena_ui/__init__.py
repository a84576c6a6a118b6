"""Three thin ways in: web pages, REST and the command line."""
