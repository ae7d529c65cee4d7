"""Finding the lemmas that an induction needs: guess from exact samples, then prove."""
