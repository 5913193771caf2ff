"""The rows that a company leaves out unless they are asked for, such as test accounts."""
