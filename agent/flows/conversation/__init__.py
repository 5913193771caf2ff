"""What a message means in its thread, as far as code can tell."""
