"""What a team has taught Askrow: saved queries, terms and rules."""
