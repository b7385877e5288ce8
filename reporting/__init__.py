"""What is shown: text, JSON, plots and reports."""
