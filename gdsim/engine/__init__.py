"""Fast ways to run a rule on a formula, all made from the rule itself."""
