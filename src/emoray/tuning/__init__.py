"""What a search tries, and when it judges a trial."""
