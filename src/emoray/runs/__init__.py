"""A run: what was asked, its jobs, and the folder that it writes."""
