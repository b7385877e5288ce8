"""How far a conclusion rests on the prior."""
