"""What a careful analyst checks and says before signing an answer."""
