"""The facade that workers and the terminal call."""
