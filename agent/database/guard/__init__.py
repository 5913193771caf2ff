"""From SQL that anyone wrote to SQL that is safe to send: syntax, then names, then rights."""
