"""The parts of the validation. Each yields its Markdown, and notes its failures."""
