"""The models, and the public calls that fit, update and save them."""
