"""Watch gradient-descent optimizers race."""
