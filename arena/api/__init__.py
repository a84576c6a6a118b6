"""The functions that `arena` exports. Each blocks until it is done, in a script or a notebook alike."""
