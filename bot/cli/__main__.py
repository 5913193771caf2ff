"""Lets the demo start `askrow` processes with the interpreter that it runs on."""

from bot.cli.main import main

main()
