"""What stands between the network and the pages and routes: checks, identity, errors, metrics and logs."""
