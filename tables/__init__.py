"""What was observed: tables of counts, and how they are read."""
