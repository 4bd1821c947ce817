"""The public functions, one for each command. Each module loads only what its command needs."""
