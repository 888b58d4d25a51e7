"""What the optimizers descend: surfaces and training problems."""
