"""One module per `camel-lab` command."""
