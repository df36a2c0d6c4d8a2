"""The controller: events and a time in, actions out. No I/O and no clock."""
