"""From label cells to one ordered list of labels and a matrix of targets."""
