"""What code can tell about a figure: why it changed, what is unusual, and what comes next."""
