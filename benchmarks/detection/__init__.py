"""How soon alerts fire, and how often falsely, measured through the engine."""
