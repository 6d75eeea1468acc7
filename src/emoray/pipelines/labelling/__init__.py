"""Help with labels: which texts to label next, and which labels look wrong."""
