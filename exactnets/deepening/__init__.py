"""Students that interpolate a table and stay near a trained teacher; see docs/nets/deepen.md."""
