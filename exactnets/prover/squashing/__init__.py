"""Claims about probabilities, decided on the logits. Read: gaps, hints, envelopes, conditions, tactic."""
