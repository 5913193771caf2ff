"""How work gets done once: inbox, leases, threads and delivery.

A logger's name is the public `logger` field of its lines, so a module that moves keeps the name that it logs under.
"""
