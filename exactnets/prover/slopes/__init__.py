"""Searches for the rules `twins` and `slopes`: nearly equal nets, Lipschitz constants and monotonicity."""
