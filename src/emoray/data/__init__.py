"""Reading tables, labels and splits."""
