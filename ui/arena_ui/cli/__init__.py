"""The command line. Commands import the service inside their bodies, so that --help stays quick."""
