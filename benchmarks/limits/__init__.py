"""What happens past each stated limit, and how time and memory grow below them."""
