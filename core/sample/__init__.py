"""An invented city to try the algorithms on."""
