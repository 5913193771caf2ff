"""What every platform shows of an answer, before it is put in that platform's format."""
