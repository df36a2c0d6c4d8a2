"""One module per `camelctl` command."""
