"""What is kept in Redis after a job has ended."""
