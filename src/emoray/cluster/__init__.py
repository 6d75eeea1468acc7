"""Everything that trains on Ray."""
