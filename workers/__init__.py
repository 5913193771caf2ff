"""How work gets done once: inbox, leases, threads and delivery."""
