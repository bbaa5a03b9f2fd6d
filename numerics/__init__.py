"""Arrays, threads, small linear algebra and exact sums. Nothing here knows any statistics."""
