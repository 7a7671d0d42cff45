"""`run --rerun`: carry out the experiments that `flakeband.reruns` chooses."""
