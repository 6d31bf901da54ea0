"""Compare the copies of a text or a server that a team keeps for several harnesses."""
