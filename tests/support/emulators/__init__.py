"""Each starts an emulator, in an environment of its own, and fills the gaps that would hang a test run."""
