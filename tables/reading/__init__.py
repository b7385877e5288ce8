"""Reading files, frames and arrays into a Table."""
