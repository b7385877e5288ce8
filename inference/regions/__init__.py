"""The probability of an order or an equivalence of margins, before and after the data."""
