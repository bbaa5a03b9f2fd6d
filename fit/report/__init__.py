"""Tables and summaries, printed as R prints them."""
