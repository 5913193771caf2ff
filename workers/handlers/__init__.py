"""What each message, command and button does. `workers.routes` lists them."""
