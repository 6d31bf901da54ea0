"""Many checkouts, ranked by cost and compared with each other."""
