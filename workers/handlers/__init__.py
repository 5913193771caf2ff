"""What each message, command and button does. `routes.py` lists them."""
