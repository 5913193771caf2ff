"""The tools that a model can call, in whichever flow, and how its calls are made."""
