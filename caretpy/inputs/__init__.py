"""From files and frames to validated arrays; formulas and contrasts."""
