"""The second layer: expression tree -> terms."""
