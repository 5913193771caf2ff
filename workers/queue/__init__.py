"""Jobs, from their arrival until a worker has finished them."""
